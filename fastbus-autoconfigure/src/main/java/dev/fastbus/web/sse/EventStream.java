package dev.fastbus.web.sse;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import jakarta.servlet.AsyncContext;
import org.jspecify.annotations.Nullable;

/**
 * Feeds one {@link ServletConnection} from the log, at the client's pace.
 * <p>
 * The log is the buffer. When the client falls behind, the stream drops its subscription
 * and keeps only the position of the last event it queued. When the client has taken
 * everything, it subscribes again from there. So no thread waits for a client, and a long
 * replay is not mistaken for a slow one.
 */
final class EventStream implements ServletConnection.Listener {

	// How long the container gets to end a broken stream itself.
	private static final long CONTAINER_SECONDS = 2;

	private final AtomicReference<@Nullable Feed> feed = new AtomicReference<>();

	private final List<Future<?>> timers = new CopyOnWriteArrayList<>();

	private final String pattern;

	private final @Nullable Supplier<? extends @Nullable Object> snapshot;

	private final Shared shared;

	private final ServletConnection connection;

	// Of the last event queued. Written under the connection's lock.
	private volatile Position position;

	private volatile boolean ending;

	EventStream(String pattern, Position start, @Nullable Supplier<? extends @Nullable Object> snapshot,
			AsyncContext context, Shared shared) throws IOException {
		this.pattern = pattern;
		this.position = start;
		this.snapshot = snapshot;
		this.shared = shared;
		this.connection = new ServletConnection(context, this);
	}

	/**
	 * Starts the response.
	 * @param opening a short event, or none, that the client gets whatever happens next
	 * @param snapshot the event to follow it, if any
	 * @throws IOException if the client has gone
	 */
	void start(byte[] opening, byte @Nullable [] snapshot) throws IOException {
		SseSettings settings = this.shared.settings();
		if (snapshot != null) {
			this.connection.update((buffer) -> buffer.add(snapshot));
		}
		every(settings.heartbeatInterval(), this::heartbeat);
		every(settings.stallTimeout().dividedBy(4), () -> this.connection.endIfStalledFor(settings.stallTimeout()));
		this.connection.start(Events.opening(settings.reconnectDelay(), opening));
	}

	void close() {
		heartbeat();
		this.connection.close();
	}

	private void every(Duration interval, Runnable task) {
		long nanos = interval.toNanos();
		this.timers
			.add(this.shared.timer().scheduleWithFixedDelay(() -> tick(task), nanos, nanos, TimeUnit.NANOSECONDS));
	}

	// The timer drops a task that throws, which would leave the stream open and silent.
	private void tick(Runnable task) {
		try {
			if (this.ending) {
				this.connection.end();
			}
			else {
				task.run();
			}
		}
		catch (Throwable ex) {
			this.ending = true;
		}
	}

	// The flag comes first because it needs no memory. If the rest fails, a timer ends
	// the stream.
	private void fail(String reason, Throwable cause) {
		this.ending = true;
		this.connection.end();
		this.shared.warnings().warn(reason, cause);
	}

	private void heartbeat() {
		this.connection.update((buffer) -> {
			if (buffer.isDrained() && !this.ending) {
				Feed feed = this.feed.get();
				Subscription subscription = (feed != null) ? feed.subscription : null;
				Position reached = (subscription != null) ? subscription.position() : this.position;
				// A subscription moves only after its handler returns, so it may be
				// behind.
				if (reached.sequence() > this.position.sequence()) {
					this.position = reached;
				}
				buffer.add(Events.heartbeat(this.position));
			}
		});
	}

	@Override
	public void drained() {
		if (this.feed.get() != null) {
			return;
		}
		Feed next = new Feed();
		if (this.feed.compareAndSet(null, next)) {
			try {
				this.shared.subscriber().execute(next::subscribe);
			}
			catch (Throwable ex) {
				fail("no thread could subscribe it", ex);
			}
		}
	}

	@Override
	public void ending() {
		this.ending = true;
		this.timers.forEach((timer) -> timer.cancel(false));
		Feed feed = this.feed.get();
		if (feed != null) {
			feed.closeIfDropped();
		}
	}

	// If the container missed the failure, the client would wait on a silent stream.
	@Override
	public void broken() {
		Future<?> unused = this.shared.timer().schedule(this.connection::complete, CONTAINER_SECONDS, TimeUnit.SECONDS);
	}

	@Override
	public void closed() {
		this.shared.onClose().accept(this);
	}

	/**
	 * One subscription. Once dropped, what it still delivers is ignored.
	 */
	private final class Feed implements BroadcastHandler {

		private volatile @Nullable Subscription subscription;

		void subscribe() {
			if (isDropped()) {
				return;
			}
			try {
				this.subscription = EventStream.this.shared.receiver()
					.subscribe(EventStream.this.pattern, StartPosition.after(EventStream.this.position), this);
				closeIfDropped();
			}
			catch (Throwable ex) {
				fail("the log could not be read", ex);
			}
		}

		@Override
		public void onMessage(ReceivedMessage message) {
			send(message.position(), false, () -> List.of(EventStream.this.shared.events().message(message)));
		}

		@Override
		public void onGap(Gap gap) {
			// Sequences start over after a reset, and heartbeats need them to rise.
			send(gap.position(), gap.reason() == Gap.Reason.LOG_RESET, () -> eventsFor(gap));
		}

		// The id goes on the snapshot, so a client that is cut off before it gets both
		// again.
		private List<byte[]> eventsFor(Gap gap) {
			Supplier<? extends @Nullable Object> snapshot = EventStream.this.snapshot;
			if (snapshot == null) {
				return List.of(Events.gap(gap, gap.position()));
			}
			return List.of(Events.gap(gap, null),
					EventStream.this.shared.events().snapshot(snapshot.get(), gap.position()));
		}

		private void send(Position position, boolean last, Supplier<List<byte[]>> encoder) {
			try {
				if (!isDropped()) {
					List<byte[]> events = encoder.get();
					EventStream.this.connection.update((buffer) -> queue(buffer, events, position, last));
				}
			}
			catch (Throwable ex) {
				// The receiver would go on to the next message, and leave a silent hole.
				fail("an event or snapshot could not be made", ex);
			}
			closeIfDropped();
		}

		// Judged by the earlier backlog too, or each large message would cost a
		// subscription.
		private void queue(SendBuffer buffer, List<byte[]> events, Position position, boolean last) {
			boolean behind = buffer.size() > 0;
			events.forEach(buffer::add);
			EventStream.this.position = position;
			if (last || (behind && buffer.size() >= EventStream.this.shared.settings().bufferSize())) {
				EventStream.this.feed.set(null);
			}
		}

		private boolean isDropped() {
			return EventStream.this.ending || !equals(EventStream.this.feed.get());
		}

		void closeIfDropped() {
			Subscription subscription = this.subscription;
			if (subscription != null && isDropped()) {
				subscription.close();
			}
		}

	}

	/**
	 * What all the streams of an instance share.
	 */
	record Shared(Receiver receiver, Events events, SseSettings settings, ScheduledExecutorService timer,
			Executor subscriber, Warnings warnings, Consumer<EventStream> onClose) {
	}

}
