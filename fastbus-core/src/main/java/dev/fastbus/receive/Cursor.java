package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Subscription;
import dev.fastbus.receive.Replays.ReplayedPage;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A subscription: a position that moves through the {@link RecentBatches}, or through
 * pages from {@link Replays} when those don't have it.
 * <p>
 * At any time one party may move it: the live reader while it is idle, and otherwise the
 * worker whose turn it is. That makes handler calls serial with no lock around them.
 */
final class Cursor implements Subscription, Workers.Task {

	// The first round to end may have begun before the cursor's own read did.
	private static final int ROUNDS_TO_CATCH_UP = 2;

	private static final Duration CLOSE_WAIT = Duration.ofSeconds(1);

	private static final AtomicLong ordinals = new AtomicLong();

	private final long ordinal = ordinals.incrementAndGet();

	private final String name;

	private final Selection selection;

	private final Interests.Interest interest;

	private final Instant notBefore;

	private final CursorHandler handler;

	private final Shared shared;

	private final ReceiveObserver observer;

	private volatile Position position;

	private volatile @Nullable ReplayedPage replayed;

	private volatile @Nullable Thread runner;

	private volatile boolean closed;

	// Written under the lock.
	private volatile int waiters;

	private boolean idle;

	private boolean tableHadNothing;

	private long expectReaderByRound;

	/**
	 * Creates a cursor that waits for its first turn.
	 * @param name its name
	 * @param selection what it delivers
	 * @param start its start
	 * @param handler a handler that doesn't throw
	 * @param shared what it shares with other cursors
	 */
	Cursor(String name, Selection selection, ResolvedStart start, CursorHandler handler, Shared shared) {
		this.name = name;
		this.selection = selection;
		this.notBefore = start.notBefore();
		this.handler = handler;
		this.shared = shared;
		this.observer = selection.pattern().isInternal() ? ReceiveObserver.NONE : shared.observer();
		this.position = start.position();
		if (start.gap() != null) {
			this.replayed = new ReplayedPage(start.position(), start.gap(), List.of(), start.position(), 0);
		}
		if (start.position().equals(start.head())) {
			this.expectReaderByRound = shared.reader().rounds() + ROUNDS_TO_CATCH_UP;
		}
		this.interest = shared.reader().interests().add(selection);
	}

	long ordinal() {
		return this.ordinal;
	}

	String name() {
		return this.name;
	}

	ChannelPattern pattern() {
		return this.selection.losses();
	}

	Interests.Interest interest() {
		return this.interest;
	}

	Selection selection() {
		return this.selection;
	}

	boolean isAwaited() {
		return this.handler.isAwaited();
	}

	boolean isClosed() {
		return this.closed;
	}

	boolean isInterruptedByStop() {
		return this.shared.workers().isPaused() && Thread.currentThread().isInterrupted();
	}

	@Override
	public Position position() {
		return this.position;
	}

	/**
	 * Hears from the live reader. An idle cursor that nothing concerns moves along
	 * without a thread, so retention never overtakes it.
	 * @param from where the reader was
	 * @param to where it is now
	 * @param concerned whether a cursor needs to look at what lies between
	 */
	synchronized void readerMoved(Position from, Position to, Predicate<Cursor> concerned) {
		if (!this.idle || this.closed || this.position.equals(to)) {
			return;
		}
		if (this.position.equals(from) && !concerned.test(this)) {
			this.position = to;
			notifyAll();
			return;
		}
		this.shared.workers().submit(this);
		this.idle = false;
	}

	void fetched(ReplayedPage replayed) {
		this.replayed = replayed;
		this.tableHadNothing = replayed.gap() == null && replayed.end().equals(this.position);
		this.expectReaderByRound = this.shared.reader().rounds() + ROUNDS_TO_CATCH_UP;
		this.shared.workers().submit(this);
	}

	@Override
	public boolean turn() {
		ReplayedPage replayed = this.replayed;
		List<IndexedBatch> live = (replayed == null) ? takeRecent() : List.of();
		if (replayed == null && live.isEmpty()) {
			return false;
		}
		this.runner = Thread.currentThread();
		try {
			if (replayed != null) {
				deliver(replayed);
			}
			else {
				deliver(live, live.get(live.size() - 1).end(), true);
			}
		}
		finally {
			this.runner = null;
		}
		return true;
	}

	// Without a batch, the cursor has been handed to the live reader or to the replays.
	private synchronized List<IndexedBatch> takeRecent() {
		notifyAll();
		if (this.closed) {
			return List.of();
		}
		LiveReader reader = this.shared.reader();
		RecentBatches.Lookup lookup = reader.recent()
			.after(this.position, (this.selection.batchSize() > 1) ? this.shared.pageSize() : 0);
		for (IndexedBatch batch : lookup.next()) {
			if (!batch.serves(this.interest)) {
				this.shared.replays().request(this);
				return List.of();
			}
		}
		if (!lookup.next().isEmpty() || this.position.equals(lookup.end())) {
			this.tableHadNothing = false;
			this.idle = lookup.next().isEmpty();
			return lookup.next();
		}
		// The reader should come to a cursor that is ahead of it. If it doesn't, the log
		// has changed its history, and only the table can say how.
		boolean ahead = this.tableHadNothing || this.position.sequence() > lookup.end().sequence();
		if (ahead && reader.rounds() < this.expectReaderByRound) {
			this.idle = true;
			reader.hint();
		}
		else {
			this.shared.replays().request(this);
		}
		return List.of();
	}

	private void deliver(ReplayedPage replayed) {
		Gap gap = replayed.gap();
		if (gap != null && !deliver(gap)) {
			if (this.closed) {
				drop(replayed);
			}
			return;
		}
		try {
			deliver(replayed.batches(), replayed.end(), false);
		}
		finally {
			drop(replayed);
		}
	}

	private void moveTo(Position position) {
		this.position = position;
		if (this.waiters > 0) {
			synchronized (this) {
				notifyAll();
			}
		}
	}

	private void drop(ReplayedPage replayed) {
		this.replayed = null;
		this.shared.replays().release(replayed);
	}

	// It stops short if the cursor is closed or paused, or a batch was released. The
	// position never passes a message that is gathered and not yet handed over.
	private void deliver(List<IndexedBatch> batches, Position end, boolean live) {
		List<ReceivedMessage> gathered = new ArrayList<>();
		for (IndexedBatch batch : batches) {
			// A page that was read for another partition may begin earlier.
			if (batch.end().sequence() > this.position.sequence()) {
				if (!gather(batch, gathered, live)) {
					return;
				}
				if (gathered.isEmpty()) {
					moveTo(batch.end());
				}
			}
		}
		if (handOver(gathered)) {
			moveTo(end);
		}
	}

	private boolean gather(IndexedBatch batch, List<ReceivedMessage> gathered, boolean live) {
		if (batch.timestamp().isBefore(this.notBefore)) {
			return true;
		}
		if (batch.isNotice()) {
			return !batch.concerns(pattern()) || (handOver(gathered)
					&& deliver(new Gap(Gap.Reason.DISCARDED_BY_SENDER, OptionalLong.empty(), batch.end())));
		}
		BitSet places = batch.placesOf(this.selection.pattern());
		int index = batch.next(this.selection, places,
				(int) Math.max(0, this.position.sequence() + 1 - batch.firstSequence()));
		if (live && index >= 0) {
			this.observer.liveBatch(batch.timestamp());
		}
		for (; index >= 0; index = batch.next(this.selection, places, index + 1)) {
			LogMessage message = batch.message(index);
			if (message == null) {
				return false;
			}
			if (!message.isExpired()) {
				Position at = Position.of(batch.firstSequence() + index, batch.end().batchId());
				gathered.add(this.shared.factory().of(message, at, batch.timestamp()));
				if (gathered.size() == this.selection.batchSize() && !handOver(gathered)) {
					return false;
				}
			}
		}
		return true;
	}

	private boolean handOver(List<ReceivedMessage> gathered) {
		if (gathered.isEmpty()) {
			return true;
		}
		if (!mayCall()) {
			return false;
		}
		ReceivedMessage last = gathered.get(gathered.size() - 1);
		List<ReceivedMessage> messages = (gathered.size() == 1) ? List.of(last) : List.copyOf(gathered);
		gathered.clear();
		this.observer.messages(messages.size());
		boolean handled = this.handler.onMessages(messages, this);
		// An interrupt that one call leaves behind must not fail the next.
		Thread.interrupted();
		if (handled) {
			moveTo(last.position());
		}
		return handled;
	}

	private boolean deliver(Gap gap) {
		if (!mayCall()) {
			return false;
		}
		// A partitioned listener counts a gap once, when it is handled.
		if (!this.selection.isPartitioned()) {
			this.observer.gap(gap.reason());
		}
		this.handler.onGap(gap);
		Thread.interrupted();
		this.position = gap.position();
		return true;
	}

	private boolean mayCall() {
		return !this.closed && !this.shared.workers().isPaused();
	}

	@Override
	public boolean awaitCaughtUp(Duration timeout) {
		Arguments.require(timeout, "timeout");
		if (Thread.currentThread().equals(this.runner)) {
			throw new FastbusException("A handler cannot wait for its own subscription to catch up");
		}
		return this.shared.catchUp().await(this, Deadline.after(timeout));
	}

	/**
	 * Waits for the cursor to be somewhere, with no gap pending.
	 * @param wanted tests a position
	 * @param deadline when to give up
	 * @return the position, or {@code null} if the deadline or a close came first
	 * @throws InterruptedException if the wait is interrupted
	 */
	@SuppressWarnings("NonAtomicVolatileUpdate")
	synchronized @Nullable Position awaitPosition(Predicate<Position> wanted, Deadline deadline)
			throws InterruptedException {
		this.waiters++;
		try {
			while (!this.closed) {
				Position position = this.position;
				ReplayedPage replayed = this.replayed;
				if (wanted.test(position) && (replayed == null || replayed.gap() == null)) {
					return position;
				}
				if (deadline.hasPassed()) {
					break;
				}
				TimeUnit.NANOSECONDS.timedWait(this, deadline.remainingNanos());
			}
			return null;
		}
		finally {
			this.waiters--;
		}
	}

	@Override
	public void close() {
		cancel();
		// A worker that passed mayCall() just before may not have entered the handler
		// yet. It cannot wait in between, so one that waits is in the handler already.
		Deadline deadline = Deadline.after(CLOSE_WAIT);
		Thread runner = this.runner;
		while (runner != null && !runner.equals(Thread.currentThread()) && !isWaiting(runner)
				&& !deadline.hasPassed()) {
			LockSupport.parkNanos(100_000);
			runner = this.runner;
		}
	}

	/**
	 * Closes the cursor without waiting for a call that is just starting.
	 */
	void cancel() {
		synchronized (this) {
			if (!this.closed) {
				this.shared.reader().interests().remove(this.interest);
			}
			this.closed = true;
			notifyAll();
		}
		this.shared.reader().remove(this);
		if (this.shared.reader().cursors().isEmpty()) {
			this.shared.replays().dropUnused(Duration.ZERO);
		}
	}

	private static boolean isWaiting(Thread thread) {
		Thread.State state = thread.getState();
		return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
	}

	@Override
	public String toString() {
		return this.name + " on '" + pattern() + "'";
	}

	/**
	 * What all the cursors of an instance share.
	 */
	record Shared(LiveReader reader, Replays replays, Workers workers, CatchUp catchUp, MessageFactory factory,
			ReceiveObserver observer, long pageSize) {
	}

}
