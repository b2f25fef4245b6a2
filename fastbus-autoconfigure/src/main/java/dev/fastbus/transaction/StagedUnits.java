package dev.fastbus.transaction;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.FailureReport;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.Locks;
import dev.fastbus.log.Staging.Fate;
import dev.fastbus.log.Staging.Ref;

/**
 * The units that this instance's transactions have committed to the staging table, until
 * they have an outcome.
 */
final class StagedUnits {

	private static final Settlement DEFERRED = new Settlement(new Outcome.Deferred(), null);

	private final Delivery delivery;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition progressed = this.lock.newCondition();

	private final Map<Ref, Unit> units = new LinkedHashMap<>();

	private long lastTicket;

	private volatile long messages;

	private long bytes;

	private boolean open;

	StagedUnits(Delivery delivery) {
		this.delivery = delivery;
	}

	boolean isEmpty() {
		return this.messages == 0;
	}

	void open() {
		Locks.run(this.lock, () -> this.open = true);
	}

	/** Defers what is left, and from now on whatever is added. */
	void close() {
		Locks.run(this.lock, () -> {
			this.open = false;
			List.copyOf(this.units.keySet()).forEach((ref) -> settle(ref, DEFERRED));
		});
	}

	void add(List<Held> committed) {
		long now = System.nanoTime();
		Locks.run(this.lock, () -> {
			for (Held held : committed) {
				Ref ref = Objects.requireNonNull(held.staged());
				Unit unit = held.unit();
				unit.accepted(++this.lastTicket, now);
				unit.setReceipt(held.receipt().release());
				this.units.put(ref, unit);
				count(unit, 1);
				this.delivery.observer().accepted(DeliveryMode.SYNC, unit.count());
				if (!this.open) {
					settle(ref, DEFERRED);
				}
			}
		});
	}

	List<Ref> oldest(int limit) {
		return read(() -> this.units.keySet().stream().limit(limit).toList());
	}

	/** Settles those of the units that have a fate, in order, and returns them. */
	List<Ref> settle(List<Ref> refs, Map<Ref, Fate> fates) {
		List<Ref> settled = new ArrayList<>();
		Locks.run(this.lock, () -> {
			for (Ref ref : refs) {
				Fate fate = fates.get(ref);
				if (fate != null) {
					settle(ref, settlementOf(fate));
					settled.add(ref);
				}
			}
		});
		return settled;
	}

	private void settle(Ref ref, Settlement settlement) {
		Unit unit = this.units.remove(ref);
		if (unit == null) {
			return;
		}
		Throwable cause = settlement.cause();
		if (cause != null) {
			this.delivery.failures()
				.report(FailureReport.of(DeliveryMode.SYNC, List.of(unit), settlement.outcome(), cause, 1));
		}
		else {
			this.delivery.observer().settled(DeliveryMode.SYNC, settlement.outcome(), unit.count());
		}
		count(unit, -1);
		settlement.settleReceipts(List.of(unit));
		this.progressed.signalAll();
	}

	@SuppressWarnings("NonAtomicVolatileUpdate") // Written only under the lock.
	private void count(Unit unit, int sign) {
		this.messages += (long) sign * unit.count();
		this.bytes += sign * unit.size();
	}

	private static Settlement settlementOf(Fate fate) {
		if (fate instanceof Fate.Moved moved) {
			return new Settlement(new Outcome.Stored(moved.position(), moved.duplicate()), null);
		}
		if (fate instanceof Fate.Refused refused) {
			return new Settlement(new Outcome.Discarded(DiscardReason.REFUSED), new FastbusException(
					"The transaction committed, but the log then refused the message (" + refused.reason() + ")."));
		}
		return new Settlement(new Outcome.InDoubt(),
				new FastbusException("The transaction committed, but the database has no trace of the message. "
						+ "A savepoint that Spring doesn't know of was rolled back, the database lost the commit, "
						+ "or it was out of reach for more than a day."));
	}

	boolean awaitRoom(Unit unit, Deadline deadline) throws InterruptedException {
		return await(() -> this.messages == 0
				|| this.delivery.settings().queue().allow(this.messages + unit.count(), this.bytes + unit.size()),
				deadline);
	}

	long lastTicket() {
		return read(() -> this.lastTicket);
	}

	/** Waits until no unit with this ticket or a lower one is left. */
	boolean awaitThrough(long ticket, Deadline deadline) throws InterruptedException {
		return await(() -> this.units.isEmpty() || this.units.values().iterator().next().ticket() > ticket, deadline);
	}

	long countThrough(long ticket) {
		return read(() -> this.units.values()
			.stream()
			.takeWhile((unit) -> unit.ticket() <= ticket)
			.mapToLong((unit) -> unit.count())
			.sum());
	}

	Lane.Status status() {
		return read(() -> new Lane.Status(this.messages, this.bytes,
				this.units.isEmpty() ? Duration.ZERO
						: Duration.ofNanos(System.nanoTime() - this.units.values().iterator().next().acceptedAt()),
				null));
	}

	private boolean await(BooleanSupplier condition, Deadline deadline) throws InterruptedException {
		this.lock.lock();
		try {
			while (!condition.getAsBoolean()) {
				if (deadline.hasPassed()) {
					return false;
				}
				this.progressed.awaitNanos(deadline.remainingNanos());
			}
			return true;
		}
		finally {
			this.lock.unlock();
		}
	}

	private <T> T read(Supplier<T> reader) {
		this.lock.lock();
		try {
			return reader.get();
		}
		finally {
			this.lock.unlock();
		}
	}

}
