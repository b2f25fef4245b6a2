package dev.fastbus.web.sse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.ReceivedMessage;
import dev.fastbus.web.BroadcastStreams;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;

/**
 * Serves {@link EventStreams} to servlet requests.
 */
public final class ServletBroadcastStreams implements BroadcastStreams {

	private final EventStreams streams;

	private final View view;

	public ServletBroadcastStreams(EventStreams streams) {
		this(streams, View.EVERYTHING);
	}

	private ServletBroadcastStreams(EventStreams streams, View view) {
		this.streams = streams;
		this.view = view;
	}

	@Override
	public BroadcastStreams withFilter(Predicate<? super ReceivedMessage> filter) {
		return new ServletBroadcastStreams(this.streams, this.view.withFilter(filter));
	}

	@Override
	public BroadcastStreams withMapper(Function<? super ReceivedMessage, ? extends @Nullable Object> mapper) {
		return new ServletBroadcastStreams(this.streams, this.view.withMapper(mapper));
	}

	@Override
	public void open(String pattern, HttpServletRequest request, HttpServletResponse response) {
		serve(pattern, this.view, request, response);
	}

	@Override
	public void open(String pattern, HttpServletRequest request, HttpServletResponse response,
			Supplier<? extends @Nullable Object> snapshot) {
		serve(pattern, this.view.withSnapshot(snapshot), request, response);
	}

	private void serve(String pattern, View view, HttpServletRequest request, HttpServletResponse response) {
		StreamRequest wanted;
		try {
			wanted = StreamRequest.parse(pattern, request::getHeader, request::getParameter);
		}
		catch (IllegalArgumentException ex) {
			response.setStatus(HttpServletResponse.SC_BAD_REQUEST);
			StreamRequest.REFUSAL_HEADERS.forEach((name, value) -> setHeader(response, name, value));
			write(response, Event.utf8(ex.getMessage() + "\n"));
			return;
		}
		StreamRequest.STREAM_HEADERS.forEach((name, value) -> setHeader(response, name, value));
		if (!"HEAD".equals(request.getMethod())) {
			this.streams.serve(wanted, view, new ServletClient(request, response, this.streams.timer()));
		}
	}

	// A filter's response wrapper may watch for the content type.
	private static void setHeader(HttpServletResponse response, String name, String value) {
		if (name.equals("Content-Type")) {
			response.setContentType(value);
		}
		else {
			response.setHeader(name, value);
		}
	}

	private static void write(HttpServletResponse response, byte[] bytes) {
		try {
			response.getOutputStream().write(bytes);
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	private record ServletClient(HttpServletRequest request, HttpServletResponse response,
			ScheduledExecutorService timer) implements EventStreams.Client {

		@Override
		public Connection connect(Connection.Listener listener) throws IOException {
			return new ServletConnection(this.request.startAsync(), listener, this.timer);
		}

		@Override
		public void sendAway(Opening answer) {
			write(this.response, answer.bytes());
		}

	}

}
