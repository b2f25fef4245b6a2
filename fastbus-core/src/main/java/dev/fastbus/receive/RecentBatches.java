package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

import dev.fastbus.Position;

/**
 * The latest unbroken stretch of the log, bounded by bytes. Only the live reader adds to
 * it. A position is found by its batch as well as its number, so one from another history
 * of the log is never served from here.
 */
final class RecentBatches {

	private final long capacity;

	private final TreeMap<Long, IndexedBatch> byLastSequence = new TreeMap<>();

	private long weight;

	private Position start = Position.of(0, 0);

	private Position end = this.start;

	RecentBatches(long capacity) {
		this.capacity = capacity;
	}

	synchronized Position end() {
		return this.end;
	}

	/**
	 * Forgets every batch.
	 * @param position where the next batch follows
	 */
	synchronized void restart(Position position) {
		evictDownTo(0);
		this.start = position;
		this.end = position;
	}

	/**
	 * Adds a page, which is kept until the next even if it alone exceeds the capacity.
	 * @param batches the batches that follow the end
	 * @param end the new end
	 */
	synchronized void append(List<IndexedBatch> batches, Position end) {
		long added = batches.stream().mapToLong(IndexedBatch::weight).sum();
		if (added > 0) {
			evictDownTo(Math.max(0, this.capacity - added));
		}
		// One at a time, so that running out of memory leaves an unbroken stretch.
		for (IndexedBatch batch : batches) {
			this.byLastSequence.put(batch.end().sequence(), batch);
			this.weight += batch.weight();
			this.end = batch.end();
		}
		this.end = end;
	}

	private void evictDownTo(long limit) {
		while (this.weight > limit) {
			IndexedBatch oldest = this.byLastSequence.pollFirstEntry().getValue();
			oldest.release();
			this.weight -= oldest.weight();
			this.start = oldest.end();
		}
	}

	synchronized boolean holds(Position position) {
		Map.Entry<Long, IndexedBatch> own = this.byLastSequence.ceilingEntry(position.sequence());
		return position.equals(this.start) || (own != null && own.getValue().contains(position));
	}

	synchronized boolean holdsBoth(Position one, Position other) {
		return holds(one) && holds(other);
	}

	/**
	 * Tells whether a position is held, or comes before all that is.
	 * @param position the position
	 * @return {@code false} if it is ahead of the reader, or from another history
	 */
	synchronized boolean mayLeadHere(Position position) {
		return position.sequence() < this.start.sequence() || holds(position);
	}

	/**
	 * Finds what follows a position.
	 * @param position the position
	 * @param maxWeight the batches end with the one that reaches this weight
	 * @return what is held
	 */
	synchronized Lookup after(Position position, long maxWeight) {
		List<IndexedBatch> next = new ArrayList<>(1);
		if (holds(position)) {
			long weight = 0;
			for (IndexedBatch batch : this.byLastSequence.tailMap(position.sequence(), false).values()) {
				next.add(batch);
				weight += batch.weight();
				if (weight >= maxWeight) {
					break;
				}
			}
		}
		return new Lookup(next, this.end);
	}

	/**
	 * What is held for a position.
	 *
	 * @param next the batches from the entry that follows it, if that is held
	 * @param end the end of what was held at that moment
	 */
	record Lookup(List<IndexedBatch> next, Position end) {
	}

}
