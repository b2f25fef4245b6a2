package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.Locks;
import org.jspecify.annotations.Nullable;

/**
 * A backlog in memory, bounded by count and bytes, for one run of one writer. Units take
 * up room until they are settled.
 */
final class MemoryQueue implements Backlog {

	private final UUID writer = UUID.randomUUID();

	private final Limits limits;

	private final long lingerNanos;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition hasWork = this.lock.newCondition();

	private final Condition hasRoom = this.lock.newCondition();

	private final Condition progressed = this.lock.newCondition();

	private final Deque<Unit> waiting = new ArrayDeque<>();

	private List<Unit> taken = List.of();

	private long lastTicket;

	private long flushedTicket;

	private long messages;

	private long bytes;

	private int blockedCallers;

	private boolean woken;

	private boolean closed;

	MemoryQueue(Limits limits, Duration linger) {
		this.limits = limits;
		this.lingerNanos = linger.toNanos();
	}

	/**
	 * Adds a unit, waiting for room if need be.
	 * @return {@code false} if there was no room in time, or the queue is closed
	 */
	boolean offer(Unit unit, long maxWaitNanos) throws InterruptedException {
		long now = System.nanoTime();
		this.lock.lock();
		try {
			long remaining = maxWaitNanos;
			while (!this.closed && !this.limits.allow(this.messages + unit.count(), this.bytes + unit.size())) {
				if (remaining <= 0) {
					return false;
				}
				remaining = awaitRoom(remaining);
				now = System.nanoTime();
			}
			if (this.closed) {
				return false;
			}
			admit(unit, now);
			this.waiting.add(unit);
			this.hasWork.signal();
			return true;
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
			if (this.closed || this.lingerNanos > 0 || oldest() != null) {
				return null;
			}
			admit(unit, System.nanoTime());
			this.taken = List.of(unit);
			return new Slice(this.writer, this.taken);
		}
		finally {
			this.lock.unlock();
		}
	}

	private void admit(Unit unit, long now) {
		// The writer takes the lock too, so it never sees a unit ahead of its ticket.
		unit.accepted(++this.lastTicket, now);
		this.messages += unit.count();
		this.bytes += unit.size();
	}

	private boolean hasNextSlice() {
		return this.taken.isEmpty() && !this.waiting.isEmpty();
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
	 * @param settle gives it its outcome, before a flush can miss it
	 */
	void withdraw(Unit unit, Runnable settle) {
		Locks.run(this.lock, () -> {
			if (this.waiting.remove(unit)) {
				release(unit.count(), unit.size());
				settle.run();
				this.progressed.signalAll();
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
			return hasNextSlice() ? new Slice(this.writer, takeWaiting(batch)) : null;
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
		if (!hasNextSlice()) {
			return deadline.remainingNanos();
		}
		Unit oldest = this.waiting.element();
		boolean urgent = this.closed || this.blockedCallers > 0 || oldest.ticket() <= this.flushedTicket
				|| !batch.allow(this.messages + 1, this.bytes + 1);
		return (urgent || this.lingerNanos == 0) ? 0 : oldest.acceptedAt() + this.lingerNanos - System.nanoTime();
	}

	private List<Unit> takeWaiting(Limits batch) {
		List<Unit> units = new ArrayList<>(Math.min(this.waiting.size(), batch.messages()));
		long messages = 0;
		long bytes = 0;
		for (Unit unit = this.waiting.peek(); unit != null; unit = this.waiting.peek()) {
			messages += unit.count();
			bytes += unit.size();
			if (!units.isEmpty() && !batch.allow(messages, bytes)) {
				break;
			}
			units.add(this.waiting.remove());
		}
		this.taken = units;
		return units;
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
		long count = Unit.count(units);
		long size = Unit.size(units);
		Locks.run(this.lock, () -> release(count, size));
		// Waking the callers takes a while, so the lock is free for them meanwhile.
		settlement.settleReceipts(units);
		Locks.run(this.lock, () -> {
			this.taken = (units.size() < this.taken.size()) ? this.taken.subList(units.size(), this.taken.size())
					: List.of();
			this.progressed.signalAll();
			if (hasNextSlice()) {
				this.hasWork.signal();
			}
		});
	}

	private void release(long count, long size) {
		this.messages -= count;
		this.bytes -= size;
		this.hasRoom.signalAll();
	}

	Lane.Flush beginFlush() {
		this.lock.lock();
		try {
			long ticket = this.lastTicket;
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
			for (Unit oldest = oldest(); oldest != null && oldest.ticket() <= ticket; oldest = oldest()) {
				if (deadline.hasPassed()) {
					return countThrough(ticket);
				}
				this.progressed.awaitNanos(deadline.remainingNanos());
			}
			return 0;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return countThrough(ticket);
		}
		finally {
			this.lock.unlock();
		}
	}

	private long countThrough(long ticket) {
		return Stream.concat(this.taken.stream(), this.waiting.stream())
			.takeWhile((unit) -> unit.ticket() <= ticket)
			.mapToLong((unit) -> unit.count())
			.sum();
	}

	Lane.Status status() {
		this.lock.lock();
		try {
			Unit oldest = (this.messages > 0) ? oldest() : null;
			long age = (oldest != null) ? System.nanoTime() - oldest.acceptedAt() : 0;
			return new Lane.Status(this.messages, this.bytes, Duration.ofNanos(age), null);
		}
		finally {
			this.lock.unlock();
		}
	}

	private @Nullable Unit oldest() {
		return this.taken.isEmpty() ? this.waiting.peek() : this.taken.get(0);
	}

	void close() {
		Locks.run(this.lock, () -> {
			this.closed = true;
			this.hasRoom.signalAll();
			this.hasWork.signal();
		});
	}

	boolean isClosed() {
		this.lock.lock();
		try {
			return this.closed;
		}
		finally {
			this.lock.unlock();
		}
	}

}
