package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * The units in memory that have no outcome yet, oldest first, numbered under one writer
 * id. The first few may be taken by the writer. Not thread-safe.
 * <p>
 * A full heap can't leave it half changed: units are linked to each other, so that adding
 * and removing them needs no memory, and settling goes by ticket, so that it can be
 * repeated.
 */
final class UnitQueue {

	private final Occupancy occupancy;

	private final Origin origin;

	private UUID writer;

	private @Nullable Unit oldest;

	private @Nullable Unit firstWaiting;

	private @Nullable Unit newest;

	private long lastTicket;

	private long freedThrough;

	UnitQueue(Occupancy occupancy, Origin origin) {
		this.occupancy = occupancy;
		this.origin = origin;
		this.writer = origin.newWriterId();
	}

	/**
	 * Takes a new writer id for all that has not been taken.
	 */
	void renewId() {
		this.writer = this.origin.newWriterId();
	}

	boolean hasRoomFor(Unit unit) {
		return this.occupancy.hasRoomFor(unit);
	}

	void add(Unit unit, long nanoTime) {
		unit.accepted(++this.lastTicket, nanoTime);
		this.occupancy.add(unit);
		if (this.newest == null) {
			this.oldest = unit;
		}
		else {
			this.newest.next = unit;
		}
		this.newest = unit;
		if (this.firstWaiting == null) {
			this.firstWaiting = unit;
		}
	}

	/**
	 * Adds a unit to an empty queue, as taken.
	 */
	BatchSource.Slice addTaken(Unit unit, long nanoTime) {
		BatchSource.Slice slice = new BatchSource.Slice(this.writer, List.of(unit));
		add(unit, nanoTime);
		this.firstWaiting = null;
		return slice;
	}

	/**
	 * Tells whether units wait, and the writer has settled all that it took.
	 * @return whether {@link #take} has something to give
	 */
	@SuppressWarnings("ReferenceEquality")
	boolean hasNextSlice() {
		return this.oldest != null && this.oldest == this.firstWaiting;
	}

	/**
	 * Hands over the oldest units.
	 * @param batch the most to take, although one unit is taken whatever its size
	 * @param lastTicket the last unit that may follow the first
	 * @return the units, unless there is no {@link #hasNextSlice next slice}
	 */
	BatchSource.@Nullable Slice take(Limits batch, long lastTicket) {
		if (!hasNextSlice()) {
			return null;
		}
		List<Unit> units = new ArrayList<>((int) Math.min(this.occupancy.messages(), batch.messages()));
		long messages = 0;
		long bytes = 0;
		Unit unit = this.firstWaiting;
		for (; unit != null; unit = unit.next) {
			messages += unit.count();
			bytes += unit.size();
			if (!units.isEmpty() && (!batch.allow(messages, bytes) || unit.ticket() > lastTicket)) {
				break;
			}
			units.add(unit);
		}
		BatchSource.Slice slice = new BatchSource.Slice(this.writer, units);
		this.firstWaiting = unit;
		return slice;
	}

	/**
	 * Frees the room of taken units, which stay in the queue.
	 */
	void freeThrough(long ticket) {
		for (Unit unit = this.oldest; unit != null && unit.ticket() <= ticket; unit = unit.next) {
			if (unit.ticket() > this.freedThrough) {
				this.occupancy.remove(unit);
				this.freedThrough = unit.ticket();
			}
		}
	}

	/**
	 * Removes taken units, and frees their room if it isn't free yet.
	 * @param ticket that of the last one
	 */
	void removeThrough(long ticket) {
		if (ticket > this.freedThrough) {
			freeThrough(ticket);
		}
		while (this.oldest != null && this.oldest.ticket() <= ticket) {
			unlink(null, this.oldest);
		}
	}

	/**
	 * Tells whether a unit that was added, and not withdrawn, has yet to be taken.
	 */
	boolean isWaiting(Unit unit) {
		return this.firstWaiting != null && this.firstWaiting.ticket() <= unit.ticket();
	}

	void withdraw(Unit waiting) {
		Unit before = null;
		for (Unit unit = this.oldest; unit != null && unit.ticket() < waiting.ticket(); unit = unit.next) {
			before = unit;
		}
		if (Objects.equals(this.firstWaiting, waiting)) {
			this.firstWaiting = waiting.next;
		}
		this.occupancy.remove(waiting);
		unlink(before, waiting);
	}

	private void unlink(@Nullable Unit before, Unit unit) {
		if (before == null) {
			this.oldest = unit.next;
		}
		else {
			before.next = unit.next;
		}
		if (unit.next == null) {
			this.newest = before;
		}
		// A report may keep the unit, and must not keep its successors too.
		unit.next = null;
	}

	@Nullable Unit oldest() {
		return this.oldest;
	}

	long lastTicket() {
		return this.lastTicket;
	}

	long settledThrough() {
		return (this.oldest != null) ? this.oldest.ticket() - 1 : this.lastTicket;
	}

	long countThrough(long ticket) {
		long count = 0;
		for (Unit unit = this.oldest; unit != null && unit.ticket() <= ticket; unit = unit.next) {
			count += unit.count();
		}
		return count;
	}

	Outbox.Status status(long nanoTime) {
		Unit oldest = (this.occupancy.messages() > 0) ? this.oldest : null;
		long age = (oldest != null) ? nanoTime - oldest.acceptedAt() : 0;
		return new Outbox.Status(this.occupancy.messages(), this.occupancy.bytes(), Duration.ofNanos(age), null);
	}

}
