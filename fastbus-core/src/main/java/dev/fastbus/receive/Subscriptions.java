package dev.fastbus.receive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.receive.ReceiveStatus.ReaderState;
import dev.fastbus.receive.ReceiveStatus.SubscriptionStatus;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All the subscriptions of an instance.
 * <p>
 * One {@link LiveReader} fetches each new batch once, into the bounded
 * {@link RecentBatches}. A subscription is a {@link Cursor}: a position, with no queue or
 * thread of its own. It borrows one of the {@link Workers} when there is something to
 * deliver. If those don't hold its position, it gets pages of the table from
 * {@link Replays}, and that is also where it learns of a gap. Both sources are asked for
 * what follows the position, so passing from one to the other cannot skip or repeat.
 * <p>
 * It delivers from construction on, so that beans can subscribe while they initialize.
 */
public final class Subscriptions implements AutoCloseable {

	private static final Logger logger = LoggerFactory.getLogger(Subscriptions.class);

	private static final Duration AFTER_INTERRUPT = Duration.ofSeconds(2);

	private final LogReader log;

	private final ReceiveSettings settings;

	private final ReceiveObserver observer;

	private final @Nullable HandlerDecorator decorator;

	private final LiveReader reader;

	private final Replays replays;

	private final Workers workers;

	private final Cursor.Shared shared;

	private final AtomicLong count = new AtomicLong();

	private boolean closed;

	public Subscriptions(LogReader log, MessageFactory factory, ReceiveSettings settings, ReceiveObserver observer,
			@Nullable HandlerDecorator decorator) {
		this.log = log;
		this.settings = settings;
		this.observer = observer;
		this.decorator = decorator;
		this.replays = new Replays(log, settings);
		this.workers = new Workers("handler", settings.maxThreads(), warnOnceOfLimit(settings.maxThreads()));
		this.reader = new LiveReader(log, settings, this::upkeep);
		this.shared = new Cursor.Shared(this.reader, this.replays, this.workers,
				new CatchUp(log, this.reader, settings), factory, observer, settings.pageSize());
	}

	private void upkeep() {
		this.replays.dropUnused(Replays.KEPT_FOR_OTHERS);
		this.workers.startMissingThread();
		this.replays.workers().startMissingThread();
	}

	private static Runnable warnOnceOfLimit(int limit) {
		AtomicBoolean warned = new AtomicBoolean();
		return () -> {
			if (!warned.getAndSet(true)) {
				logger.warn("All {} handler threads are in use, so subscriptions may wait for each other. "
						+ "Look for handlers that block, or raise fastbus.receive.max-threads.", limit);
			}
		};
	}

	/**
	 * Implements {@link dev.fastbus.Receiver#subscribe}.
	 * @param pattern the pattern
	 * @param start where to start
	 * @param handler the handler
	 * @return the subscription
	 */
	public Subscription subscribe(String pattern, StartPosition start, BroadcastHandler handler) {
		ChannelPattern channels = ChannelPattern.parse(pattern);
		Arguments.require(start, "start");
		Selection selection = Selection.all(channels, Selection.batchSizeOf(Arguments.require(handler, "handler")));
		try {
			ResolvedStart fixed = ResolvedStart.resolve(start, this.log, Deadline.after(this.settings.readTimeout()));
			String name = "subscription-" + this.count.incrementAndGet();
			return open(name, selection, fixed, guard(name, handler));
		}
		catch (LogException ex) {
			throw new FastbusException("Could not subscribe to '" + pattern + "': " + ex.getMessage(), ex);
		}
	}

	/**
	 * Subscribes without asking the log, so it neither blocks nor fails in an outage.
	 * @param name the name for logs and status
	 * @param pattern the pattern
	 * @param head a position that was the head of the log not long ago
	 * @param handler the handler
	 * @return the subscription
	 */
	public Subscription follow(String name, ChannelPattern pattern, Position head, BroadcastHandler handler) {
		return follow(name, pattern, pattern, head, handler);
	}

	/**
	 * Does the same for a handler that wants the gaps of more channels than it wants the
	 * messages of.
	 * @param name the name for logs and status
	 * @param pattern the channels whose gaps it gets
	 * @param messages those of them whose messages it gets
	 * @param head a position that was the head of the log not long ago
	 * @param handler the handler
	 * @return the subscription
	 */
	public Subscription follow(String name, ChannelPattern pattern, ChannelPattern messages, Position head,
			BroadcastHandler handler) {
		return open(name, Selection.all(pattern, Selection.batchSizeOf(handler)).narrowedTo(messages),
				ResolvedStart.after(head, head),
				new GuardedHandler(name, handler, pattern.isInternal() ? null : this.decorator, this.observer));
	}

	/**
	 * Does the same for handlers that share their gaps, and so a subscription.
	 * @param name the name for logs and status
	 * @param pattern a pattern that covers those of the handlers
	 * @param head a position that was the head of the log not long ago
	 * @param handlers each handler with its pattern; the first gets the gaps
	 * @return the subscription
	 */
	public Subscription follow(String name, ChannelPattern pattern, Position head,
			List<Map.Entry<ChannelPattern, BroadcastHandler>> handlers) {
		SharedCursorHandler all = new SharedCursorHandler(handlers.stream()
			.map((each) -> new SharedCursorHandler.Target(
					Selection.all(each.getKey(), Selection.batchSizeOf(each.getValue())), guard(name, each.getValue())))
			.toList());
		ChannelPattern messages = ChannelPattern.anyOf(handlers.stream().map(Map.Entry::getKey).toList());
		return open(name, Selection.all(pattern, all.batchSize()).narrowedTo(messages), ResolvedStart.after(head, head),
				all);
	}

	/**
	 * Runs application code that no cursor delivers, on a handler's thread.
	 * @param task runs once, unless it throws
	 */
	void execute(Runnable task) {
		this.workers.submit(() -> {
			task.run();
			return false;
		});
	}

	public Position head() {
		return this.log.range(Deadline.after(this.settings.readTimeout())).head();
	}

	ReceiveSettings settings() {
		return this.settings;
	}

	public MessageFactory factory() {
		return this.shared.factory();
	}

	ReceiveObserver observer() {
		return this.observer;
	}

	@Nullable HandlerDecorator decorator() {
		return this.decorator;
	}

	public Progress progress() {
		return new Progress(this.shared);
	}

	CatchUp catchUp() {
		return this.shared.catchUp();
	}

	private CursorHandler guard(String name, BroadcastHandler handler) {
		return new GuardedHandler(name, handler, this.decorator, this.observer);
	}

	synchronized Cursor open(String name, Selection selection, ResolvedStart start, CursorHandler handler) {
		if (this.closed) {
			throw new FastbusException(
					"Could not subscribe to '" + selection.pattern() + "': the application has shut down");
		}
		Cursor cursor = new Cursor(name, selection, start, handler, this.shared);
		try {
			this.reader.add(cursor, start.head());
			this.workers.submit(cursor);
		}
		catch (Error ex) {
			cursor.cancel();
			throw ex;
		}
		return cursor;
	}

	/**
	 * Resumes every subscription where {@link #stop()} left it.
	 */
	public synchronized void start() {
		if (!this.closed) {
			this.workers.resume();
			this.replays.workers().resume();
			this.reader.resume();
		}
	}

	/**
	 * Ends every thread. Handler calls in progress get the shutdown timeout to return,
	 * and are then interrupted.
	 */
	public void stop() {
		List<Thread> threads = new ArrayList<>();
		List<Thread> handlers;
		synchronized (this) {
			if (this.workers.isPaused()) {
				return;
			}
			handlers = this.workers.pause();
			threads.addAll(this.replays.workers().pause());
			threads.addAll(this.reader.pause());
		}
		threads.forEach(Thread::interrupt);
		Deadline deadline = Deadline.after(this.settings.shutdownTimeout());
		for (Thread handler : handlers) {
			if (!handler.equals(Thread.currentThread()) && !Threads.join(handler, deadline)) {
				logger.warn("Interrupting {}: its handler did not return within fastbus.shutdown-timeout",
						handler.getName());
				handler.interrupt();
				threads.add(handler);
			}
		}
		Deadline last = Deadline.after(AFTER_INTERRUPT);
		for (Thread thread : threads) {
			if (!Threads.join(thread, last)) {
				logger.warn("{} ignored an interrupt and is left running", thread.getName());
			}
		}
		this.reader.watchWhileReading();
	}

	@Override
	public void close() {
		synchronized (this) {
			this.closed = true;
		}
		this.reader.cursors().forEach(Cursor::cancel);
		stop();
	}

	/**
	 * Returns the greatest lag of any subscription.
	 * @return a count of log entries, on all channels
	 */
	public long maxLag() {
		LogRange range = this.reader.range();
		return this.reader.cursors().stream().mapToLong((cursor) -> lag(cursor.position(), range)).max().orElse(0);
	}

	/**
	 * Takes a snapshot, without blocking or asking the database.
	 * @return the status
	 */
	public ReceiveStatus status() {
		LogRange range = this.reader.range();
		List<SubscriptionStatus> subscriptions = new ArrayList<>();
		for (Cursor cursor : this.reader.cursors()) {
			Position at = cursor.position();
			subscriptions.add(new SubscriptionStatus(cursor.name(), cursor.pattern().toString(), at, lag(at, range)));
		}
		LastFailure last = LastFailure.moreTelling(this.reader.failures().last(), this.replays.failures().last());

		return new ReceiveStatus(readerState(), last, range, List.copyOf(subscriptions));
	}

	private ReaderState readerState() {
		if (this.workers.isPaused()) {
			return ReaderState.STOPPED;
		}
		if (this.reader.cursors().isEmpty()) {
			return ReaderState.IDLE;
		}
		boolean failing = this.reader.failures().isFailing() || this.replays.failures().isFailing();
		return failing ? ReaderState.FAILING : ReaderState.READING;
	}

	private static long lag(Position position, @Nullable LogRange range) {
		return (range != null) ? Math.max(0, range.head().sequence() - position.sequence()) : 0;
	}

}
