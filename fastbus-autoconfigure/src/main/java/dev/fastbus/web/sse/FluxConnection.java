package dev.fastbus.web.sse;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.FluxSink;
import reactor.core.scheduler.Schedulers;

import org.springframework.http.codec.ServerSentEvent;

/**
 * A connection that emits to a {@code Flux}, while that has demand and the socket has
 * room. Any thread may queue events. Only the {@link Transport}'s emits them, outside the
 * lock.
 */
final class FluxConnection implements Connection {

	private static final Logger logger = LoggerFactory.getLogger(FluxConnection.class);

	// Leaves the thread to other connections now and then.
	private static final int EVENTS_PER_TURN = 256;

	private final Unsent unsent = new Unsent();

	private final AtomicBoolean drainDue = new AtomicBoolean();

	private final AtomicBoolean released = new AtomicBoolean();

	private final FluxSink<ServerSentEvent<String>> sink;

	private final Transport transport;

	private final Listener listener;

	private volatile boolean started;

	private volatile boolean ending;

	// These two belong to the transport's thread.
	private long unwrittenSeen;

	private long lastProgress = System.nanoTime();

	FluxConnection(FluxSink<ServerSentEvent<String>> sink, Transport transport, Listener listener) {
		this.sink = sink;
		this.transport = transport;
		this.listener = listener;
	}

	@Override
	public void start(Opening opening) {
		// The only event that may wait in the sink for demand.
		this.sink.next(toSpring(opening));
		this.started = true;
		this.sink.onCancel(this::cutOffIfBehind);
		this.sink.onDispose(this::release);
		this.sink.onRequest((count) -> drainSoon());
		this.transport.whenWritable(this::drainSoon);
		drainSoon();
	}

	@Override
	public void update(Change change) {
		boolean waiting;
		synchronized (this.unsent) {
			if (!this.ending) {
				change.apply(this.unsent);
			}
			waiting = this.unsent.size() > 0;
		}
		if (waiting) {
			drainSoon();
		}
	}

	@Override
	public void end() {
		dropUnsent();
		close();
	}

	@Override
	public void close() {
		this.ending = true;
		execute(() -> {
			if (!this.released.get()) {
				drain();
				this.sink.complete();
				this.transport.closeUnlessFinishing();
				release();
			}
		});
	}

	@Override
	public void endIfStalledFor(Duration time) {
		execute(() -> {
			long unwritten = this.transport.unwritten();
			if (unwritten != this.unwrittenSeen || (unwritten == 0 && isEmpty())) {
				this.unwrittenSeen = unwritten;
				this.lastProgress = System.nanoTime();
			}
			else if (System.nanoTime() - this.lastProgress >= time.toNanos()) {
				logger.debug("Ending an event stream whose client took nothing for {}", time);
				end();
			}
		});
	}

	// When the application ends the stream, nothing is left to notice a stalled client.
	private void cutOffIfBehind() {
		execute(() -> {
			if (this.transport.unwritten() > 0) {
				this.transport.closeUnlessFinishing();
			}
		});
	}

	private void drainSoon() {
		if (this.started && !this.drainDue.getAndSet(true)) {
			execute(() -> {
				this.drainDue.set(false);
				drain();
			});
		}
	}

	private void drain() {
		for (int i = 0; i < EVENTS_PER_TURN; i++) {
			if (this.sink.requestedFromDownstream() == 0 || !this.transport.isWritable()) {
				return;
			}
			Event event = this.unsent.poll();
			if (event == null) {
				if (!this.ending) {
					this.listener.drained();
				}
				return;
			}
			this.lastProgress = System.nanoTime();
			this.sink.next(toSpring(event).build());
		}
		drainSoon();
	}

	private void execute(Runnable task) {
		try {
			this.transport.execute(() -> {
				try {
					task.run();
				}
				catch (Throwable ex) {
					// An event may be gone, so nothing can follow it.
					fail(ex);
				}
			});
		}
		catch (RejectedExecutionException ex) {
			fail(ex);
		}
	}

	private void fail(Throwable cause) {
		release();
		this.sink.error(cause);
		this.transport.closeUnlessFinishing();
	}

	// Closing a subscription may wait for a filter, which an event loop must not.
	private void release() {
		dropUnsent();
		if (!this.released.getAndSet(true)) {
			Schedulers.boundedElastic().schedule(() -> {
				this.listener.ending();
				this.listener.closed();
			});
		}
	}

	private void dropUnsent() {
		this.ending = true;
		this.unsent.clear();
	}

	private boolean isEmpty() {
		return this.unsent.size() == 0;
	}

	static ServerSentEvent<String> toSpring(Opening opening) {
		Event event = opening.event();
		ServerSentEvent.Builder<String> builder = (event != null) ? toSpring(event) : ServerSentEvent.builder();
		String comment = opening.comment();
		if (comment != null) {
			builder.comment(comment);
		}
		return builder.retry(opening.retry()).build();
	}

	private static ServerSentEvent.Builder<String> toSpring(Event event) {
		ServerSentEvent.Builder<String> builder = ServerSentEvent.builder(event.data());
		String type = event.type();
		if (type != null) {
			builder.event(type);
		}
		Position id = event.id();
		return (id != null) ? builder.id(id.toString()) : builder;
	}

	private static final class Unsent implements Buffer {

		private final Deque<Event> events = new ArrayDeque<>();

		private long size;

		@Override
		public synchronized void add(Event event) {
			this.events.add(event);
			this.size += event.bytes().length;
		}

		@Override
		public synchronized long size() {
			return this.size;
		}

		@Override
		public synchronized boolean isDrained() {
			return this.events.isEmpty();
		}

		synchronized @Nullable Event poll() {
			Event event = this.events.poll();
			this.size -= (event != null) ? event.bytes().length : 0;
			return event;
		}

		synchronized void clear() {
			this.events.clear();
			this.size = 0;
		}

	}

}
