package dev.fastbus.staging;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.Occupancy;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.PendingPublication;
import dev.fastbus.broadcast.Publication;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Staging.MoveResult;
import dev.fastbus.store.Staging.Ref;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Locks;

/**
 * The units that this instance's transactions have committed to the staging table, until
 * they have an outcome. They are safe in that table and any instance may move them, in
 * any order, so this is no queue that a writer takes from: it shares only the bound and
 * the way of publishing with the others.
 */
final class StagedUnits {

	// The receipt, the name in the staging table, and the entry in the map.
	private static final int OVERHEAD = 160;

	private final SendContext context;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition progressed = this.lock.newCondition();

	private final Map<Ref, Unit> units = new LinkedHashMap<>();

	private final Occupancy occupancy;

	private final PendingPublication publication;

	private long lastTicket;

	private volatile boolean empty = true;

	private boolean open;

	StagedUnits(SendContext context) {
		this.context = context;
		this.occupancy = new Occupancy(context.settings().queue(), OVERHEAD);
		this.publication = new PendingPublication(context.outcomes());
	}

	boolean isEmpty() {
		return this.empty;
	}

	void open() {
		Locks.run(this.lock, () -> this.open = true);
	}

	/** Defers what is left, and from now on whatever is added. */
	void close() {
		Locks.run(this.lock, () -> {
			this.open = false;
			List.copyOf(this.units.keySet()).forEach((ref) -> settle(ref, Settlement.DEFERRED));
		});
	}

	/** Adds units in the map's order, and returns the last one's ticket. */
	long add(Map<Ref, Unit> committed) {
		long now = this.context.clock().nanoTime();
		return Locks.get(this.lock, () -> {
			committed.forEach((ref, unit) -> {
				unit.accepted(++this.lastTicket, now);
				this.units.put(ref, unit);
				this.occupancy.add(unit);
				this.empty = false;
			});
			committed.forEach((ref, unit) -> {
				this.context.observer().accepted(DeliveryMode.SYNC, unit.count());
				if (!this.open) {
					settle(ref, Settlement.DEFERRED);
				}
			});
			return this.lastTicket;
		});
	}

	List<Ref> oldest(int limit) {
		return Locks.get(this.lock, () -> this.units.keySet().stream().limit(limit).toList());
	}

	/** Settles those of the units that have a result, in order, and returns them. */
	List<Ref> settle(List<Ref> refs, Map<Ref, MoveResult> results) {
		List<Ref> settled = new ArrayList<>();
		Locks.run(this.lock, () -> {
			for (Ref ref : refs) {
				MoveResult result = results.get(ref);
				if (result != null) {
					settle(ref, settlementOf(result));
					settled.add(ref);
				}
			}
		});
		return settled;
	}

	// A unit stays until its report and receipt are out, so that the next round makes up
	// for an error.
	private void settle(Ref ref, Settlement settlement) {
		this.publication.finish();
		Unit unit = this.units.get(ref);
		if (unit == null) {
			return;
		}
		// No notice is given here. The store adds its own for what it refuses.
		this.publication.publish(new Publication(DeliveryMode.SYNC, List.of(unit), settlement).afterAttempts(1)
			.releaseBy((units, same) -> release(ref, unit, settlement)));
	}

	private void release(Ref ref, Unit unit, Settlement settlement) {
		settlement.settleReceipts(List.of(unit));
		this.units.remove(ref);
		this.occupancy.remove(unit);
		this.empty = this.units.isEmpty();
		this.progressed.signalAll();
	}

	private static Settlement settlementOf(MoveResult result) {
		if (result instanceof MoveResult.Moved moved) {
			return new Settlement(new Outcome.Stored(moved.position(), moved.duplicate()), null);
		}
		if (result instanceof MoveResult.Refused refused) {
			return new Settlement(new Outcome.Discarded(DiscardReason.REFUSED), new FastbusException(
					"The transaction committed, but the log then refused the message (" + refused.reason() + ")."));
		}
		return new Settlement(new Outcome.InDoubt(),
				new FastbusException("The transaction committed, but the database has no trace of the message. "
						+ "A savepoint that Spring doesn't know of was rolled back, the database lost the commit, "
						+ "or it was out of reach for more than a day."));
	}

	boolean awaitRoom(Unit unit, Deadline deadline) throws InterruptedException {
		return await(() -> this.occupancy.hasRoomFor(unit), deadline);
	}

	long lastTicket() {
		return Locks.get(this.lock, () -> this.lastTicket);
	}

	/** Waits until no unit with this ticket or a lower one is left. */
	boolean awaitThrough(long ticket, Deadline deadline) throws InterruptedException {
		return await(() -> this.units.isEmpty() || this.units.values().iterator().next().ticket() > ticket, deadline);
	}

	long countThrough(long ticket) {
		return Locks.get(this.lock,
				() -> this.units.values()
					.stream()
					.takeWhile((unit) -> unit.ticket() <= ticket)
					.mapToLong((unit) -> unit.count())
					.sum());
	}

	Outbox.Status status() {
		return Locks.get(this.lock,
				() -> new Outbox.Status(this.occupancy.messages(), this.occupancy.bytes(),
						this.units.isEmpty() ? Duration.ZERO : Duration.ofNanos(
								this.context.clock().nanoTime() - this.units.values().iterator().next().acceptedAt()),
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

}
