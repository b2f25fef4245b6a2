package dev.fastbus.broadcast;

import dev.fastbus.broadcast.BroadcastSettings.Limits;

/**
 * How full a holder of units is, by their count, their size and the heap that they take.
 * An empty holder has room for any unit, so that whether a unit can ever be accepted
 * depends on its count and size alone. A unit that is heavier than half the limit needs
 * only half, or it might never get into a busy holder. Not thread-safe.
 */
public final class Occupancy {

	// Below this the heap is no concern, and a limit counts payloads and headers only.
	private static final long LEAST_HEAP = 256 * 1024;

	private final Limits limits;

	private final int overhead;

	private long messages;

	private long bytes;

	private long weight;

	/**
	 * Creates an empty occupancy.
	 * @param limits the bounds, whose bytes apply to the size and to the heap alike
	 * @param overhead the heap that the holder adds to each entry, as for a receipt
	 */
	public Occupancy(Limits limits, int overhead) {
		this.limits = limits;
		this.overhead = overhead;
	}

	public boolean hasRoomFor(Unit unit) {
		return hasRoomFor(unit.count(), unit.size(), unit.weight());
	}

	boolean hasRoomFor(long messages, long bytes, long weight) {
		long heap = Math.max(this.limits.bytes(), LEAST_HEAP);
		return this.messages == 0 || (this.limits.allow(this.messages + messages, this.bytes + bytes)
				&& this.weight + Math.min(weight + this.overhead, heap / 2) <= heap);
	}

	public void add(Unit unit) {
		add(unit.count(), unit.size(), unit.weight());
	}

	void add(long messages, long bytes, long weight) {
		this.messages += messages;
		this.bytes += bytes;
		this.weight += weight + this.overhead;
	}

	public void remove(Unit unit) {
		remove(unit.count(), unit.size(), unit.weight());
	}

	void remove(long messages, long bytes, long weight) {
		this.messages -= messages;
		this.bytes -= bytes;
		this.weight -= weight + this.overhead;
	}

	public long messages() {
		return this.messages;
	}

	/**
	 * Returns the size of the payloads and headers.
	 * @return the size in bytes
	 */
	public long bytes() {
		return this.bytes;
	}

	/**
	 * Returns the estimate of the heap that is held.
	 * @return the weight in bytes
	 */
	public long weight() {
		return this.weight;
	}

}
