package dev.fastbus.bulk;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

import dev.fastbus.BulkLoss;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.broadcast.BatchSource;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Occupancy;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.broadcast.UnitQueue;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Locks;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one bulk that have no outcome yet, and the tally of those that have. A
 * unit is one message, and its ticket is its index.
 */
final class BulkQueue {

	private final UnitQueue units;

	private final boolean halts;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition hasWork = this.lock.newCondition();

	private final Condition changed = this.lock.newCondition();

	private final Tally tally = new Tally();

	private boolean woken;

	private @Nullable End end;

	BulkQueue(BulkOptions options) {
		this.units = new UnitQueue(
				new Occupancy(new Limits(options.maxPendingMessages(), options.maxPendingBytes()), 0));
		this.halts = options.halts();
	}

	/**
	 * Adds a unit, waiting for room if need be.
	 * @return the progress, or {@code null} if there was no room in time or the bulk has
	 * ended
	 */
	@Nullable BulkProgress offer(Unit unit, Deadline deadline) throws InterruptedException {
		this.lock.lock();
		try {
			while (this.end == null && !this.units.hasRoomFor(unit)) {
				if (deadline.hasPassed()) {
					return null;
				}
				this.changed.awaitNanos(deadline.remainingNanos());
			}
			if (this.end != null) {
				return null;
			}
			BulkProgress progress = this.tally.progress(this.units.lastTicket() + 1);
			this.units.add(unit, System.nanoTime());
			this.hasWork.signal();
			return progress;
		}
		finally {
			this.lock.unlock();
		}
	}

	/**
	 * Hands the oldest units to the writer, or none after the deadline or a wake.
	 */
	BatchSource.@Nullable Slice take(Limits batch, Deadline deadline) {
		this.lock.lock();
		try {
			while (!this.units.hasNextSlice() && !this.woken && !deadline.hasPassed()) {
				this.hasWork.awaitNanos(deadline.remainingNanos());
			}
			this.woken = false;
			return this.units.take(batch, Long.MAX_VALUE);
		}
		catch (InterruptedException ex) {
			// Only close() stops a writer, which will ask again.
			return null;
		}
		finally {
			this.lock.unlock();
		}
	}

	void renewId() {
		run(this.units::renewId);
	}

	void wake() {
		run(() -> {
			this.woken = true;
			this.hasWork.signal();
		});
	}

	void settle(List<Unit> units, Settlement settlement) {
		long index = units.get(units.size() - 1).ticket();
		run(() -> {
			if (index > this.tally.settledThrough()) {
				this.tally.settle(units.size(), settlement);
			}
			this.units.removeThrough(index);
			if (this.halts && this.tally.hasLoss()) {
				end(End.HALTED);
			}
			this.changed.signalAll();
		});
	}

	/**
	 * Stops accepting, and wakes whoever is stalled. The first reason stands.
	 */
	void end(End reason) {
		run(() -> {
			if (this.end == null) {
				this.end = reason;
			}
			this.changed.signalAll();
			wake();
		});
	}

	@Nullable End end() {
		return get(() -> Optional.ofNullable(this.end)).orElse(null);
	}

	boolean isDone() {
		return get(() -> this.end != null && pending() == 0);
	}

	Outbox.Flush beginFlush() {
		long index = get(this.units::lastTicket);
		return (deadline) -> get(() -> awaitSettled(index, deadline));
	}

	private long awaitSettled(long index, Deadline deadline) {
		try {
			while (this.tally.settledThrough() < index && !deadline.hasPassed()) {
				this.changed.awaitNanos(deadline.remainingNanos());
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
		return Math.max(0, index - this.tally.settledThrough());
	}

	BulkProgress progress() {
		return get(() -> this.tally.progress(this.units.lastTicket()));
	}

	BulkResult result() {
		return get(this.tally::result);
	}

	List<BulkLoss> takeUntoldLosses() {
		return get(this.tally::takeUntold);
	}

	Outbox.Status status() {
		return get(this.units::status);
	}

	private long pending() {
		return this.units.lastTicket() - this.tally.settledThrough();
	}

	private <T> T get(Supplier<T> query) {
		this.lock.lock();
		try {
			return query.get();
		}
		finally {
			this.lock.unlock();
		}
	}

	private void run(Runnable action) {
		Locks.run(this.lock, action);
	}

	/**
	 * Why a bulk accepts no more.
	 */
	enum End {

		CLOSED, HALTED, STOPPED

	}

}
