package dev.fastbus.bulk;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;

import dev.fastbus.BulkLoss;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.log.Deadline;

/**
 * The messages of one bulk that have no outcome yet, and the tally of those that have. A
 * unit is one message, and its ticket is its index.
 */
final class BulkQueue {

	private final Limits limits;

	private final boolean halts;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition hasWork = this.lock.newCondition();

	private final Condition changed = this.lock.newCondition();

	private final Deque<Unit> waiting = new ArrayDeque<>();

	private final Tally tally = new Tally();

	private List<Unit> taken = List.of();

	private long lastIndex;

	private long bytes;

	private boolean woken;

	private @Nullable End end;

	BulkQueue(BulkOptions options) {
		this.limits = new Limits(options.maxPendingMessages(), options.maxPendingBytes());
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
			while (this.end == null && pending() > 0 && !this.limits.allow(pending() + 1, this.bytes + unit.size())) {
				if (deadline.hasPassed()) {
					return null;
				}
				this.changed.awaitNanos(deadline.remainingNanos());
			}
			if (this.end != null) {
				return null;
			}
			unit.accepted(++this.lastIndex, System.nanoTime());
			this.waiting.add(unit);
			this.bytes += unit.size();
			this.hasWork.signal();
			return this.tally.progress(this.lastIndex);
		}
		finally {
			this.lock.unlock();
		}
	}

	/**
	 * Hands the oldest units to the writer, or none after the deadline or a wake.
	 */
	List<Unit> take(Limits batch, Deadline deadline) {
		this.lock.lock();
		try {
			while (this.waiting.isEmpty() && !this.woken && !deadline.hasPassed()) {
				this.hasWork.awaitNanos(deadline.remainingNanos());
			}
			this.woken = false;
			List<Unit> units = new ArrayList<>(Math.min(this.waiting.size(), batch.messages()));
			long size = 0;
			for (Unit unit = this.waiting.peek(); unit != null; unit = this.waiting.peek()) {
				size += unit.size();
				if (!units.isEmpty() && !batch.allow(units.size() + 1L, size)) {
					break;
				}
				units.add(this.waiting.remove());
			}
			this.taken = units;
			return units;
		}
		catch (InterruptedException ex) {
			// Only close() stops a writer, which will ask again.
			return List.of();
		}
		finally {
			this.lock.unlock();
		}
	}

	void wake() {
		run(() -> {
			this.woken = true;
			this.hasWork.signal();
		});
	}

	void settle(List<Unit> units, Settlement settlement) {
		long size = Unit.size(units);
		run(() -> {
			this.taken = (units.size() < this.taken.size()) ? this.taken.subList(units.size(), this.taken.size())
					: List.of();
			this.bytes -= size;
			this.tally.settle(units.size(), settlement);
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

	Lane.Flush beginFlush() {
		long index = get(() -> this.lastIndex);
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
		return get(() -> this.tally.progress(this.lastIndex));
	}

	BulkResult result() {
		return get(this.tally::result);
	}

	List<BulkLoss> takeUntoldLosses() {
		return get(this.tally::takeUntold);
	}

	Lane.Status status() {
		return get(() -> {
			Unit oldest = this.taken.isEmpty() ? this.waiting.peek() : this.taken.get(0);
			long age = (oldest != null) ? System.nanoTime() - oldest.acceptedAt() : 0;
			return new Lane.Status(pending(), this.bytes, Duration.ofNanos(age), null);
		});
	}

	private long pending() {
		return this.lastIndex - this.tally.settledThrough();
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
		this.lock.lock();
		try {
			action.run();
		}
		finally {
			this.lock.unlock();
		}
	}

	/**
	 * Why a bulk accepts no more.
	 */
	enum End {

		CLOSED, HALTED, STOPPED

	}

}
