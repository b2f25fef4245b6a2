package dev.fastbus.bulk;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;

import dev.fastbus.BulkLoss;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.broadcast.BatchSource;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.MemoryQueue;
import dev.fastbus.broadcast.Occupancy;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one bulk that have no outcome yet, and the tally of those that have. A
 * unit is one message, and its ticket is its index.
 */
final class BulkQueue {

	private final MemoryQueue queue;

	private final boolean halts;

	private final long maxStallNanos;

	// Guarded by the queue's lock, so that no progress is ahead of its own index.
	private final Tally tally = new Tally();

	private final LongFunction<BulkProgress> progressAt = this.tally::progress;

	private volatile @Nullable End end;

	BulkQueue(BulkOptions options, LossNotices losses, SendContext context) {
		Limits limits = new Limits(options.maxPendingMessages(), options.maxPendingBytes());
		this.queue = new MemoryQueue(new Occupancy(limits, 0), Duration.ZERO, losses, context.clock(),
				context.origin());
		this.halts = options.halts();
		this.maxStallNanos = TimeUnit.NANOSECONDS.convert(options.maxStall());
	}

	/**
	 * Adds a unit, waiting for room if need be.
	 * @return the progress, or {@code null} if there was no room in time or the bulk has
	 * ended
	 */
	@Nullable BulkProgress offer(Unit unit) throws InterruptedException {
		return this.queue.offer(unit, this.maxStallNanos, this.progressAt);
	}

	BatchSource.@Nullable Slice take(Limits batch, Deadline deadline) {
		return this.queue.take(batch, deadline);
	}

	void renewId() {
		this.queue.renewId();
	}

	void wake() {
		this.queue.wake();
	}

	void settle(List<Unit> units, Settlement settlement) {
		long index = units.get(units.size() - 1).ticket();
		this.queue.runLocked(() -> {
			if (index > this.tally.settledThrough()) {
				this.tally.settle(units.size(), settlement);
			}
			if (this.halts && this.tally.hasLoss()) {
				end(End.HALTED);
			}
			this.queue.settle(units, settlement);
		});
	}

	/**
	 * Stops accepting, and wakes whoever is stalled. The first reason stands.
	 */
	void end(End reason) {
		this.queue.runLocked(() -> {
			if (this.end == null) {
				this.end = reason;
			}
			this.queue.close();
			this.queue.wake();
		});
	}

	@Nullable End end() {
		return this.end;
	}

	boolean isDone() {
		return this.end != null && this.queue.locked(() -> this.queue.lastTicket() == this.tally.settledThrough());
	}

	Outbox.Flush beginFlush() {
		return this.queue.beginFlush();
	}

	BulkProgress progress() {
		return this.queue.locked(() -> this.tally.progress(this.queue.lastTicket()));
	}

	BulkResult result() {
		return this.queue.locked(this.tally::result);
	}

	List<BulkLoss> takeUntoldLosses() {
		return this.queue.locked(this.tally::takeUntold);
	}

	Outbox.Status status() {
		return this.queue.status();
	}

	/**
	 * Why a bulk accepts no more.
	 */
	enum End {

		CLOSED, HALTED, STOPPED

	}

}
