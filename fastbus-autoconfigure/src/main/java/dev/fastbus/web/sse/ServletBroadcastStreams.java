package dev.fastbus.web.sse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

import dev.fastbus.Position;
import dev.fastbus.Receiver;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.PayloadCodec;
import dev.fastbus.support.Threads;
import dev.fastbus.web.BroadcastStreams;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;

/**
 * Admits the event streams of an instance, and ends them when it stops.
 */
public final class ServletBroadcastStreams implements BroadcastStreams {

	// Short, because it holds a request thread and the browser tries again anyway.
	private static final Duration HEAD_TIMEOUT = Duration.ofSeconds(3);

	// The id of a client that was sent away while the log could not say where it ends.
	// It is in no log's history, so a version that doesn't know it gives a gap too.
	private static final Position UNKNOWN = Position.of(0, 0);

	private static final byte[] NO_EVENT = {};

	private static final int SUBSCRIBER_THREADS = 2;

	private static final long KEEP_ALIVE_SECONDS = 5;

	private final Set<EventStream> streams = ConcurrentHashMap.newKeySet();

	private final Semaphore room;

	private final LogReader log;

	private final EventStream.Shared shared;

	private volatile boolean stopped;

	public ServletBroadcastStreams(Receiver receiver, LogReader log, PayloadCodec codec, SseSettings settings) {
		this.log = log;
		this.room = new Semaphore(settings.maxStreams());
		// The threads of both pools come with the first stream and leave after the last.
		ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, Threads.factory("sse-timer"));
		timer.setRemoveOnCancelPolicy(true);
		timer.setKeepAliveTime(KEEP_ALIVE_SECONDS, TimeUnit.SECONDS);
		timer.allowCoreThreadTimeOut(true);
		ThreadPoolExecutor subscriber = new ThreadPoolExecutor(SUBSCRIBER_THREADS, SUBSCRIBER_THREADS,
				KEEP_ALIVE_SECONDS, TimeUnit.SECONDS, new LinkedBlockingQueue<>(settings.maxStreams()),
				Threads.factory("sse-subscriber"));
		subscriber.allowCoreThreadTimeOut(true);
		this.shared = new EventStream.Shared(receiver, new Events(codec), settings, timer, subscriber, new Warnings(),
				this::remove);
	}

	@Override
	public void open(String pattern, HttpServletRequest request, HttpServletResponse response) {
		serve(pattern, request, response, null);
	}

	@Override
	public void open(String pattern, HttpServletRequest request, HttpServletResponse response,
			Supplier<? extends @Nullable Object> snapshot) {
		if (snapshot == null) {
			throw new IllegalArgumentException("The snapshot supplier must not be null");
		}
		serve(pattern, request, response, snapshot);
	}

	public void start() {
		this.stopped = false;
	}

	/**
	 * Ends every stream, so that the web server's graceful shutdown has none to wait for.
	 */
	public void stop() {
		this.stopped = true;
		List.copyOf(this.streams).forEach(EventStream::close);
	}

	private void serve(String pattern, HttpServletRequest request, HttpServletResponse response,
			@Nullable Supplier<? extends @Nullable Object> snapshot) {
		// A proxy that compresses would hold events back.
		response.setHeader("Cache-Control", "no-store, no-transform");
		Position resume;
		try {
			ChannelPattern.parse(pattern);
			resume = lastEventId(request);
		}
		catch (IllegalArgumentException ex) {
			// Written here because an error page would hide the reason, or not be
			// acceptable.
			response.setStatus(HttpServletResponse.SC_BAD_REQUEST);
			response.setContentType("text/plain;charset=UTF-8");
			response.setHeader("X-Content-Type-Options", "nosniff");
			write(response, Events.utf8(ex.getMessage() + "\n"));
			return;
		}
		response.setContentType("text/event-stream;charset=UTF-8");
		// Keeps nginx from holding events back.
		response.setHeader("X-Accel-Buffering", "no");
		if ("HEAD".equals(request.getMethod())) {
			return;
		}
		if (this.stopped) {
			sendAway(response, "this instance is stopping",
					idToReturnWith(resume, snapshot != null, this::headIfKnown));
		}
		else if (!this.room.tryAcquire()) {
			warnAndSendAway(response, "fastbus.sse.max-streams has been reached", null,
					idToReturnWith(resume, snapshot != null, this::headIfKnown));
		}
		else {
			admit(pattern, resume, snapshot, request, response);
		}
	}

	private void admit(String pattern, @Nullable Position resume,
			@Nullable Supplier<? extends @Nullable Object> snapshot, HttpServletRequest request,
			HttpServletResponse response) {
		EventStream stream = null;
		try {
			boolean fresh = resume == null || resume.equals(UNKNOWN);
			Position start;
			byte[] state;
			try {
				start = fresh ? head() : Objects.requireNonNull(resume);
				state = (fresh && snapshot != null) ? this.shared.events().snapshot(snapshot.get(), start) : null;
			}
			catch (RuntimeException ex) {
				warnAndSendAway(response, "its position or snapshot could not be read", ex,
						idToReturnWith(resume, snapshot != null, () -> UNKNOWN));
				return;
			}
			byte[] opening = NO_EVENT;
			if (state == null) {
				opening = UNKNOWN.equals(resume) ? Events.notConnected(start) : Events.heartbeat(start);
			}
			stream = new EventStream(pattern, start, snapshot, request.startAsync(), this.shared);
			begin(stream, opening, state);
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		finally {
			if (stream == null) {
				this.room.release();
			}
		}
	}

	private void begin(EventStream stream, byte[] opening, byte @Nullable [] snapshot) throws IOException {
		boolean started = false;
		try {
			stream.start(opening, snapshot);
			started = true;
		}
		finally {
			// Added last, so that stop() never closes a stream that is half started.
			this.streams.add(stream);
			if (!started || this.stopped) {
				stream.close();
			}
		}
	}

	private void remove(EventStream stream) {
		this.streams.remove(stream);
		this.room.release();
	}

	private Position head() {
		return this.log.range(Deadline.after(HEAD_TIMEOUT)).head();
	}

	private Position headIfKnown() {
		try {
			return head();
		}
		catch (LogException ex) {
			return UNKNOWN;
		}
	}

	// Without an id the client would start anew, past what was stored while it waited.
	// Only a snapshot makes up for that.
	private static @Nullable Position idToReturnWith(@Nullable Position resume, boolean hasSnapshot,
			Supplier<Position> now) {
		return (resume != null || hasSnapshot) ? resume : now.get();
	}

	private void warnAndSendAway(HttpServletResponse response, String reason, @Nullable Throwable cause,
			@Nullable Position id) {
		this.shared.warnings().warn(reason, cause);
		sendAway(response, reason, id);
	}

	private void sendAway(HttpServletResponse response, String reason, @Nullable Position id) {
		write(response, Events.utf8(": try again: " + reason + "\n"));
		write(response, Events.opening(this.shared.settings().reconnectDelay(),
				(id != null) ? Events.heartbeat(id) : Events.utf8("\n")));
	}

	private static @Nullable Position lastEventId(HttpServletRequest request) {
		String header = request.getHeader("Last-Event-ID");
		boolean inHeader = header != null && !header.isEmpty();
		String id = inHeader ? header : request.getParameter("lastEventId");
		try {
			return (id != null && !id.isEmpty()) ? Position.parse(id) : null;
		}
		catch (IllegalArgumentException ex) {
			throw new IllegalArgumentException("The " + (inHeader ? "Last-Event-ID header" : "lastEventId parameter")
					+ " is not the id of an event. " + ex.getMessage(), ex);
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

}
