package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongFunction;
import java.util.function.Supplier;

import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Locks;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * The queue in memory, of a mode or of a bulk, for one run of one writer. It is bounded
 * by count, size and heap, and units take up room until they are settled.
 */
public final class MemoryQueue implements BatchSource {

	private final MonotonicClock clock;

	private final Occupancy occupancy;

	private final UnitQueue units;

	private final LossNotices losses;

	private final long lingerNanos;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition hasWork = this.lock.newCondition();

	private final Condition hasRoom = this.lock.newCondition();

	private final Condition progressed = this.lock.newCondition();

	private long flushedTicket;

	private int blockedCallers;

	private boolean woken;

	private boolean closed;

	public MemoryQueue(Occupancy occupancy, Duration linger, LossNotices losses, MonotonicClock clock, Origin origin) {
		this.clock = clock;
		this.occupancy = occupancy;
		this.units = new UnitQueue(occupancy, origin);
		this.losses = losses;
		this.lingerNanos = linger.toNanos();
	}

	/**
	 * Adds a unit, waiting for room if need be.
	 * @return {@code false} if there was no room in time, or the queue is closed
	 */
	boolean offer(Unit unit, long maxWaitNanos) throws InterruptedException {
		return offer(unit, maxWaitNanos, (ticket) -> true) != null;
	}

	/**
	 * Adds a unit, waiting for room if need be.
	 * @param <T> what its caller is told
	 * @param unit the unit
	 * @param maxWaitNanos the longest wait
	 * @param answer gets the ticket under the lock, just before the unit is added
	 * @return the answer, or {@code null} if there was no room in time, or the queue is
	 * closed
	 * @throws InterruptedException if the wait is interrupted
	 */
	public <T> @Nullable T offer(Unit unit, long maxWaitNanos, LongFunction<T> answer) throws InterruptedException {
		long now = this.clock.nanoTime();
		this.lock.lock();
		try {
			long remaining = maxWaitNanos;
			while (!this.closed && !this.units.hasRoomFor(unit)) {
				if (remaining <= 0) {
					return null;
				}
				remaining = awaitRoom(remaining);
				now = this.clock.nanoTime();
			}
			if (this.closed) {
				return null;
			}
			T result = answer.apply(this.units.lastTicket() + 1);
			// The writer takes the lock too, so it never sees a unit ahead of its ticket.
			this.units.add(unit, now);
			this.hasWork.signal();
			return result;
		}
		finally {
			this.lock.unlock();
		}
	}

	/**
	 * Adds a unit that fits the limits and takes it in one step, if nothing is ahead of
	 * it or due to linger with it. The writer gets nothing until it is settled.
	 */
	@Nullable Slice offerAndTake(Unit unit) {
		this.lock.lock();
		try {
			if (this.closed || this.lingerNanos > 0 || this.units.oldest() != null || !this.losses.isEmpty()) {
				return null;
			}
			return this.units.addTaken(unit, this.clock.nanoTime());
		}
		finally {
			this.lock.unlock();
		}
	}

	/**
	 * Owes receivers a notice of a unit, after all that has been accepted so far.
	 */
	void lose(Unit unit) {
		Locks.run(this.lock, () -> {
			this.losses.hold(this.units.lastTicket(), unit);
			releaseNotices();
			this.hasWork.signal();
		});
	}

	private void releaseNotices() {
		if (this.losses.release(this.units.settledThrough())) {
			this.woken = true;
			this.hasWork.signal();
		}
	}

	public void renewId() {
		Locks.run(this.lock, this.units::renewId);
	}

	@SuppressWarnings("WaitNotInLoop") // The loop is in offer.
	private long awaitRoom(long nanos) throws InterruptedException {
		this.blockedCallers++;
		try {
			this.hasWork.signal();
			return this.hasRoom.awaitNanos(nanos);
		}
		finally {
			this.blockedCallers--;
		}
	}

	/**
	 * Removes a unit unless the writer has taken it.
	 * @param discarded its outcome, which is published before a flush can miss it
	 */
	void withdraw(Unit unit, Publication discarded, Outcomes outcomes) {
		Locks.run(this.lock, () -> {
			try {
				if (this.units.isWaiting(unit)) {
					outcomes.publish(discarded);
				}
			}
			finally {
				// Once it has been reported it must not be stored, whatever failed since.
				if (discarded.isCounted()) {
					this.units.withdraw(unit);
					this.hasRoom.signalAll();
					this.progressed.signalAll();
					releaseNotices();
				}
			}
		});
	}

	@Override
	public @Nullable Slice take(Limits batch, Deadline deadline) {
		this.lock.lock();
		try {
			long wait;
			while (!this.woken && (wait = nanosToWait(batch, deadline)) > 0) {
				this.hasWork.awaitNanos(wait);
			}
			this.woken = false;
			return this.units.take(batch, this.losses.firstPlace());
		}
		catch (InterruptedException ex) {
			// Only close() stops a writer, which will ask again.
			return null;
		}
		finally {
			this.lock.unlock();
		}
	}

	private long nanosToWait(Limits batch, Deadline deadline) {
		Unit oldest = this.units.oldest();
		if (oldest == null || !this.units.hasNextSlice()) {
			return deadline.remainingNanos();
		}
		boolean urgent = this.lingerNanos == 0 || this.closed || this.blockedCallers > 0
				|| oldest.ticket() <= this.flushedTicket || this.losses.isHolding()
				|| !batch.allow(this.occupancy.messages() + 1, this.occupancy.bytes() + 1);
		return urgent ? 0 : oldest.acceptedAt() + this.lingerNanos - this.clock.nanoTime();
	}

	@Override
	public void wake() {
		Locks.run(this.lock, () -> {
			this.woken = true;
			this.hasWork.signal();
		});
	}

	@Override
	public void settle(List<Unit> units, Settlement settlement) {
		long ticket = units.get(units.size() - 1).ticket();
		Locks.run(this.lock, () -> {
			this.units.freeThrough(ticket);
			this.hasRoom.signalAll();
		});
		// Waking the callers takes a while, so the lock is free for them meanwhile.
		settlement.settleReceipts(units);
		Locks.run(this.lock, () -> {
			this.units.removeThrough(ticket);
			releaseNotices();
			this.progressed.signalAll();
			if (this.units.hasNextSlice()) {
				this.hasWork.signal();
			}
		});
	}

	public Outbox.Flush beginFlush() {
		this.lock.lock();
		try {
			long ticket = this.units.lastTicket();
			this.flushedTicket = ticket;
			this.hasWork.signal();
			return (deadline) -> awaitSettled(ticket, deadline);
		}
		finally {
			this.lock.unlock();
		}
	}

	private long awaitSettled(long ticket, Deadline deadline) {
		this.lock.lock();
		try {
			while (this.units.settledThrough() < ticket) {
				if (deadline.hasPassed()) {
					return this.units.countThrough(ticket);
				}
				this.progressed.awaitNanos(deadline.remainingNanos());
			}
			return 0;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return this.units.countThrough(ticket);
		}
		finally {
			this.lock.unlock();
		}
	}

	public Outbox.Status status() {
		return locked(() -> this.units.status(this.clock.nanoTime()));
	}

	long weight() {
		return locked(this.occupancy::weight);
	}

	public long lastTicket() {
		return locked(this.units::lastTicket);
	}

	/** Stops accepting. Under the lock this needs no memory, and so cannot fail. */
	public void close() {
		this.lock.lock();
		try {
			this.closed = true;
			this.hasRoom.signalAll();
			this.hasWork.signal();
		}
		finally {
			this.lock.unlock();
		}
	}

	boolean isClosed() {
		return locked(() -> this.closed);
	}

	/**
	 * Runs code under the queue's lock, for an owner whose own state must change in step.
	 * @param <T> the result's type
	 * @param work must be quick
	 * @return its result
	 */
	public <T> T locked(Supplier<T> work) {
		return Locks.get(this.lock, work);
	}

	public void runLocked(Runnable work) {
		Locks.run(this.lock, work);
	}

}
