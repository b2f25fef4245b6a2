package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.receive.Replays.ReplayedPage;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.PayloadCodec;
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

	private final String name;

	private final ChannelPattern pattern;

	private final Instant notBefore;

	private final BroadcastHandler handler;

	private final Shared shared;

	private volatile Position position;

	private volatile @Nullable ReplayedPage replayed;

	private volatile @Nullable Thread runner;

	private volatile boolean closed;

	private boolean idle;

	private boolean tableHadNothing;

	private long expectReaderByRound;

	/**
	 * Creates a cursor that waits for its first turn.
	 * @param name its name
	 * @param pattern its pattern
	 * @param start its start
	 * @param handler a handler that doesn't throw
	 * @param shared what it shares with other cursors
	 */
	Cursor(String name, ChannelPattern pattern, ResolvedStart start, BroadcastHandler handler, Shared shared) {
		this.name = name;
		this.pattern = pattern;
		this.notBefore = start.notBefore();
		this.handler = handler;
		this.shared = shared;
		this.position = start.position();
		if (start.gap() != null) {
			this.replayed = new ReplayedPage(start.gap(), List.of(), start.position(), 0);
		}
		if (start.position().equals(start.head())) {
			this.expectReaderByRound = shared.reader().rounds() + ROUNDS_TO_CATCH_UP;
		}
	}

	String name() {
		return this.name;
	}

	ChannelPattern pattern() {
		return this.pattern;
	}

	boolean isClosed() {
		return this.closed;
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
	 * @param concerned whether a pattern needs to look at what lies between
	 */
	synchronized void readerMoved(Position from, Position to, Predicate<ChannelPattern> concerned) {
		if (!this.idle || this.closed || this.position.equals(to)) {
			return;
		}
		if (this.position.equals(from) && !concerned.test(this.pattern)) {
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
		IndexedBatch live = (replayed == null) ? takeRecent() : null;
		if (replayed == null && live == null) {
			return false;
		}
		this.runner = Thread.currentThread();
		try {
			if (replayed != null) {
				deliver(replayed);
			}
			else if (live != null) {
				deliver(live, true);
			}
		}
		finally {
			this.runner = null;
		}
		return true;
	}

	// Without a batch, the cursor has been handed to the live reader or to the replays.
	private synchronized @Nullable IndexedBatch takeRecent() {
		notifyAll();
		if (this.closed) {
			return null;
		}
		LiveReader reader = this.shared.reader();
		RecentBatches.Lookup lookup = reader.recent().after(this.position);
		if (lookup.next() != null || this.position.equals(lookup.end())) {
			this.tableHadNothing = false;
			this.idle = lookup.next() == null;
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
		return null;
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
			for (IndexedBatch batch : replayed.batches()) {
				wakeWaiters();
				if (!deliver(batch, false)) {
					return;
				}
			}
			this.position = replayed.end();
		}
		finally {
			drop(replayed);
		}
	}

	private synchronized void wakeWaiters() {
		notifyAll();
	}

	private void drop(ReplayedPage replayed) {
		this.replayed = null;
		this.shared.replays().release(replayed);
	}

	// Returns false if it stopped short: closed, paused, or the batch was released.
	private boolean deliver(IndexedBatch batch, boolean live) {
		if (!batch.timestamp().isBefore(this.notBefore)) {
			if (!batch.isNotice() && !deliverMessages(batch, live)) {
				return false;
			}
			if (batch.isNotice() && batch.concerns(this.pattern)) {
				return deliver(new Gap(Gap.Reason.DISCARDED_BY_SENDER, OptionalLong.empty(), batch.end()));
			}
		}
		this.position = batch.end();
		return true;
	}

	private boolean deliverMessages(IndexedBatch batch, boolean live) {
		BitSet channels = batch.matchingChannels(this.pattern);
		int index = batch.next(channels, (int) Math.max(0, this.position.sequence() + 1 - batch.firstSequence()));
		if (live && index >= 0) {
			this.shared.observer().liveBatch(batch.timestamp());
		}
		for (; index >= 0; index = batch.next(channels, index + 1)) {
			LogMessage message = batch.message(index);
			if (message == null || !mayCall()) {
				return false;
			}
			Position at = Position.of(batch.firstSequence() + index, batch.end().batchId());
			if (!message.isExpired()) {
				this.shared.observer().message();
				this.handler.onMessage(new StoredMessage(message, at, batch.timestamp(), this.shared.codec()));
				// An interrupt that one call leaves behind must not fail the next.
				Thread.interrupted();
			}
			this.position = at;
		}
		return true;
	}

	private boolean deliver(Gap gap) {
		if (!mayCall()) {
			return false;
		}
		this.shared.observer().gap(gap.reason());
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
	synchronized @Nullable Position awaitPosition(Predicate<Position> wanted, Deadline deadline)
			throws InterruptedException {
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
			this.closed = true;
			notifyAll();
		}
		this.shared.reader().remove(this);
	}

	private static boolean isWaiting(Thread thread) {
		Thread.State state = thread.getState();
		return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
	}

	@Override
	public String toString() {
		return this.name + " on '" + this.pattern + "'";
	}

	/**
	 * What all the cursors of an instance share.
	 */
	record Shared(LiveReader reader, Replays replays, Workers workers, CatchUp catchUp, PayloadCodec codec,
			ReceiveObserver observer) {
	}

}
