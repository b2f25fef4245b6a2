package dev.fastbus.web.sse;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.receive.UnawaitedHandler;
import dev.fastbus.web.sse.Events.StreamGap;
import org.jspecify.annotations.Nullable;

/**
 * Feeds one {@link Connection} from the log, at the client's pace.
 * <p>
 * The log is the buffer. When the client falls behind, the stream drops its subscription
 * and keeps only the position of the last message it dealt with. When the client has
 * taken everything, it subscribes again from there. So no thread waits for a client, and
 * a long replay is not mistaken for a slow one.
 */
final class EventStream implements Connection.Listener {

	// How far a client's id may trail what was filtered out, and so the most that such
	// messages cost it: one heartbeat in this time.
	private static final long FILTERED_SECONDS = 1;

	private final AtomicReference<@Nullable Feed> feed = new AtomicReference<>();

	private final List<Future<?>> timers = new CopyOnWriteArrayList<>();

	private final AtomicBoolean heartbeatDue = new AtomicBoolean();

	private final String pattern;

	private final View view;

	private final Shared shared;

	private final Connection connection;

	// Of the last entry queued or filtered out. Written under the connection's lock.
	private volatile Position position;

	private volatile boolean ending;

	private volatile boolean closed;

	EventStream(String pattern, Position start, View view, Connection.Factory client, Shared shared)
			throws IOException {
		this.pattern = pattern;
		this.position = start;
		this.view = view;
		this.shared = shared;
		this.connection = client.connect(this);
	}

	/**
	 * Starts the response.
	 * @param first a short event, or none, that the client gets whatever happens next
	 * @param snapshot the event to follow it, if any
	 * @throws IOException if the client has gone
	 */
	void start(@Nullable Event first, @Nullable Event snapshot) throws IOException {
		SseSettings settings = this.shared.settings();
		if (snapshot != null) {
			this.connection.update((buffer) -> buffer.add(snapshot));
		}
		every(settings.heartbeatInterval(), this::heartbeat);
		every(settings.stallTimeout().dividedBy(4), () -> this.connection.endIfStalledFor(settings.stallTimeout()));
		this.connection.start(Opening.of(null, settings.reconnectDelay(), first));
	}

	void close() {
		heartbeat();
		this.connection.close();
	}

	boolean isClosed() {
		return this.closed;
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
		this.shared.warnings().ended(reason, cause);
	}

	private void heartbeatSoon() {
		if (!this.heartbeatDue.getAndSet(true)) {
			Future<?> unused = this.shared.timer().schedule(() -> {
				this.heartbeatDue.set(false);
				tick(this::heartbeat);
			}, FILTERED_SECONDS, TimeUnit.SECONDS);
		}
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

	@Override
	public void closed() {
		this.closed = true;
		this.shared.onClose().accept(this);
	}

	// Ending the stream instead would have its client come back to the same message for
	// ever.
	private List<Event> eventsFor(ReceivedMessage message) {
		try {
			if (!this.view.filter().test(message)) {
				return List.of();
			}
		}
		catch (Exception ex) {
			return gapInPlaceOf(message, StreamGap.FILTER_FAILED, ex);
		}
		Function<? super ReceivedMessage, ? extends @Nullable Object> mapper = this.view.mapper();
		if (mapper == null) {
			return List.of(this.shared.events().message(message));
		}
		try {
			return List.of(this.shared.events().mapped(mapper.apply(message), message.position()));
		}
		catch (Exception ex) {
			return gapInPlaceOf(message, StreamGap.MAPPER_FAILED, ex);
		}
	}

	private List<Event> gapInPlaceOf(ReceivedMessage message, StreamGap reason, Exception cause) {
		this.shared.observer().failure();
		this.shared.warnings().replacedByGap(message, reason, cause);
		return gapEndingAt(message.position(), (id) -> Events.gap(reason, id));
	}

	// The id goes on the snapshot, so a client that is cut off before it gets both again.
	private List<Event> gapEndingAt(Position end, Function<@Nullable Position, Event> gapWithId) {
		Supplier<? extends @Nullable Object> snapshot = this.view.snapshot();
		if (snapshot == null) {
			return List.of(gapWithId.apply(end));
		}
		return List.of(gapWithId.apply(null), this.shared.events().snapshot(snapshot.get(), end));
	}

	/**
	 * One subscription. Once dropped, what it still delivers is ignored.
	 */
	private final class Feed implements BroadcastHandler, UnawaitedHandler {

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
			send(message.position(), false, () -> eventsFor(message));
		}

		@Override
		public void onGap(Gap gap) {
			// Sequences start over after a reset, and heartbeats need them to rise.
			send(gap.position(), gap.reason() == Gap.Reason.LOG_RESET,
					() -> gapEndingAt(gap.position(), (id) -> Events.gap(gap, id)));
		}

		private void send(Position position, boolean last, Supplier<List<Event>> encoder) {
			try {
				if (!isDropped()) {
					List<Event> events = encoder.get();
					EventStream.this.connection.update((buffer) -> queue(buffer, events, position, last));
					if (events.isEmpty()) {
						heartbeatSoon();
					}
				}
			}
			catch (Throwable ex) {
				// The receiver would go on to the next message, and leave a silent hole.
				fail("an event or snapshot could not be made", ex);
			}
			closeIfDropped();
		}

		// Judged by what was unsent before too, or each large message would cost a
		// subscription.
		private void queue(Connection.Buffer buffer, List<Event> events, Position position, boolean last) {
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
			Executor subscriber, Warnings warnings, ReceiveObserver observer, Consumer<EventStream> onClose) {
	}

}
