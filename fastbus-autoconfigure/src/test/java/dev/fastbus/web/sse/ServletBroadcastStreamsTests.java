package dev.fastbus.web.sse;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

import dev.fastbus.Position;
import dev.fastbus.Receiver;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.BDDMockito.given;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.timeout;
import static org.mockito.Mockito.verify;

/**
 * Plays the container, for the moments that a real one cannot be held in.
 */
class ServletBroadcastStreamsTests {

	private static final Position HEAD = Position.of(7, 1);

	private final Receiver receiver = mock(Receiver.class);

	private final AsyncContext context = mock(AsyncContext.class);

	private final Output output = new Output();

	private EventStreams streams;

	@BeforeEach
	void open() throws IOException {
		LogReader log = mock(LogReader.class);
		HttpServletRequest request = mock(HttpServletRequest.class);
		HttpServletResponse response = mock(HttpServletResponse.class);
		given(log.range(any())).willReturn(new LogRange(HEAD, HEAD));
		given(request.startAsync()).willReturn(this.context);
		given(this.context.getResponse()).willReturn(response);
		given(response.getOutputStream()).willReturn(this.output);
		this.streams = new EventStreams(this.receiver, log, null, ReceiveObserver.NONE,
				new SseSettings(1, 1024, Duration.ofMillis(10), Duration.ofHours(1), Duration.ofSeconds(1)));
		new ServletBroadcastStreams(this.streams).open("a", request, response);
	}

	@AfterEach
	void stop() {
		this.streams.stop();
	}

	@Test
	void streamThatEndsBeforeTheContainerCallsBackLeavesAnId() {
		this.streams.stop();

		verify(this.context).complete();
		assertThat(this.output.bytes.toString(StandardCharsets.UTF_8)).contains("id: " + HEAD + "\n\n");
	}

	@Test
	void errorWhileSubscribingEndsTheStream() throws IOException {
		given(this.receiver.subscribe(any(), any(), any())).willThrow(new OutOfMemoryError());

		this.output.listener.onWritePossible();

		verify(this.context, timeout(TIMEOUT.toMillis())).complete();
	}

	@Test
	void errorInAHeartbeatEndsTheStreamEvenIfItCannotBeLogged() throws IOException {
		this.output.listener.onWritePossible();

		this.output.error = new StackOverflowError() {

			@Override
			public String getMessage() {
				throw new StackOverflowError();
			}

		};

		verify(this.context, timeout(TIMEOUT.toMillis())).complete();
	}

	private static final class Output extends ServletOutputStream {

		private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

		private volatile WriteListener listener;

		private volatile Error error;

		@Override
		public boolean isReady() {
			return true;
		}

		@Override
		public void setWriteListener(WriteListener listener) {
			this.listener = listener;
		}

		@Override
		public void write(int value) {
			if (this.error != null) {
				throw this.error;
			}
			this.bytes.write(value);
		}

	}

}
