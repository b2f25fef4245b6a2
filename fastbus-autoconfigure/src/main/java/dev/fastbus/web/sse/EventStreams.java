package dev.fastbus.web.sse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

import dev.fastbus.Position;
import dev.fastbus.Receiver;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.PayloadCodec;
import dev.fastbus.support.Threads;
import dev.fastbus.web.sse.Events.StreamGap;
import org.jspecify.annotations.Nullable;

/**
 * Admits the event streams of an instance, servlet or reactive, and ends them when it
 * stops.
 */
public final class EventStreams {

	// Short, because it holds a thread and the browser tries again anyway.
	private static final Duration HEAD_TIMEOUT = Duration.ofSeconds(3);

	// The id of a client that was sent away while the log could not say where it ends.
	// It is in no log's history, so a version that doesn't know it gives a gap too.
	private static final Position UNKNOWN = Position.of(0, 0);

	private static final int SUBSCRIBER_THREADS = 2;

	private static final int OPENER_THREADS = 16;

	private static final long KEEP_ALIVE_SECONDS = 5;

	private final Set<EventStream> streams = ConcurrentHashMap.newKeySet();

	private final Semaphore room;

	private final LogReader log;

	private final Executor opener;

	private final EventStream.Shared shared;

	private volatile boolean stopped;

	public EventStreams(Receiver receiver, LogReader log, PayloadCodec codec, ReceiveObserver observer,
			SseSettings settings) {
		this.log = log;
		this.room = new Semaphore(settings.maxStreams());
		// The threads of each pool come with the first stream and leave after the last.
		ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(1, Threads.factory("sse-timer"));
		timer.setRemoveOnCancelPolicy(true);
		timer.setKeepAliveTime(KEEP_ALIVE_SECONDS, TimeUnit.SECONDS);
		timer.allowCoreThreadTimeOut(true);
		this.opener = pool("sse-opener", OPENER_THREADS, settings);
		this.shared = new EventStream.Shared(receiver, new Events(codec), settings, timer,
				pool("sse-subscriber", SUBSCRIBER_THREADS, settings), new Warnings(), observer, this::remove);
	}

	private static Executor pool(String name, int threads, SseSettings settings) {
		ThreadPoolExecutor pool = new ThreadPoolExecutor(threads, threads, KEEP_ALIVE_SECONDS, TimeUnit.SECONDS,
				new LinkedBlockingQueue<>(settings.maxStreams()), Threads.factory(name));
		pool.allowCoreThreadTimeOut(true);
		return pool;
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

	ScheduledExecutorService timer() {
		return this.shared.timer();
	}

	/**
	 * Starts a stream, or sends the client away. It may wait for the log and for the
	 * snapshot.
	 */
	void serve(StreamRequest request, View view, Client client) {
		if (this.stopped) {
			sendAway(client, "this instance is stopping", idToReturnWith(request, view, this::headIfKnown));
		}
		else if (!this.room.tryAcquire()) {
			warnAndSendAway(client, "fastbus.sse.max-streams has been reached", null,
					idToReturnWith(request, view, this::headIfKnown));
		}
		else {
			admit(request, view, client);
		}
	}

	/**
	 * Does the same for a caller that must not wait.
	 */
	void serveLater(StreamRequest request, View view, WaitingClient client) {
		try {
			this.opener.execute(() -> {
				try {
					if (!client.hasLeft()) {
						serve(request, view, client);
					}
				}
				catch (Throwable ex) {
					client.fail(ex);
				}
			});
		}
		catch (RejectedExecutionException ex) {
			warnAndSendAway(client, "more than fastbus.sse.max-streams clients are waiting for a stream", null,
					idToReturnWith(request, view, () -> UNKNOWN));
		}
	}

	private void admit(StreamRequest request, View view, Client client) {
		Position resume = request.resume();
		Supplier<? extends @Nullable Object> snapshot = view.snapshot();
		EventStream stream = null;
		try {
			boolean fresh = resume == null || resume.equals(UNKNOWN);
			Position start;
			Event state;
			try {
				start = fresh ? head() : Objects.requireNonNull(resume);
				state = (fresh && snapshot != null) ? this.shared.events().snapshot(snapshot.get(), start) : null;
			}
			catch (RuntimeException ex) {
				warnAndSendAway(client, "its position or snapshot could not be read", ex,
						idToReturnWith(request, view, () -> UNKNOWN));
				return;
			}
			Event first = null;
			if (state == null) {
				first = UNKNOWN.equals(resume) ? Events.gap(StreamGap.NOT_CONNECTED, start) : Events.heartbeat(start);
			}
			stream = new EventStream(request.pattern(), start, view, client, this.shared);
			begin(stream, first, state);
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

	private void begin(EventStream stream, @Nullable Event first, @Nullable Event snapshot) throws IOException {
		boolean started = false;
		try {
			stream.start(first, snapshot);
			started = true;
		}
		finally {
			// Added last, so that stop() never closes a stream that is half started.
			this.streams.add(stream);
			if (!started || this.stopped) {
				stream.close();
			}
			if (stream.isClosed()) {
				this.streams.remove(stream);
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
	private static @Nullable Position idToReturnWith(StreamRequest request, View view, Supplier<Position> now) {
		return (request.resume() != null || view.snapshot() != null) ? request.resume() : now.get();
	}

	private void warnAndSendAway(Client client, String reason, @Nullable Throwable cause, @Nullable Position id) {
		this.shared.warnings().ended(reason, cause);
		sendAway(client, reason, id);
	}

	private void sendAway(Client client, String reason, @Nullable Position id) {
		client.sendAway(Opening.of("try again: " + reason, this.shared.settings().reconnectDelay(),
				(id != null) ? Events.heartbeat(id) : null));
	}

	/**
	 * A request that has no answer yet.
	 */
	interface Client extends Connection.Factory {

		void sendAway(Opening answer);

	}

	/**
	 * A client that no thread stays with.
	 */
	interface WaitingClient extends Client {

		boolean hasLeft();

		void fail(Throwable cause);

	}

}
