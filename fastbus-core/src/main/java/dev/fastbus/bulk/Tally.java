package dev.fastbus.bulk;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;

import dev.fastbus.BulkLoss;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.Settlement;

/**
 * The outcomes of one bulk, in bounded memory. They arrive in the order of the indexes.
 * Not thread-safe.
 */
final class Tally {

	private final List<Loss> losses = new ArrayList<>();

	// Emptied by every add, so it never holds more than the bulk's pending messages.
	private final List<Loss> untold = new ArrayList<>();

	private long settledThrough;

	private long highestStored;

	private long allStoredThrough;

	private long stored;

	private long inDoubt;

	private OptionalLong firstSequence = OptionalLong.empty();

	private OptionalLong lastSequence = OptionalLong.empty();

	/**
	 * Gives the next messages their outcome. If this throws, it can be repeated.
	 */
	void settle(int count, Settlement settlement) {
		long last = this.settledThrough + count;
		if (settlement.outcome() instanceof Outcome.Stored outcome) {
			stored(count, last, outcome);
		}
		else {
			Loss loss = new Loss(this.settledThrough + 1, last, settlement.outcome(),
					Objects.requireNonNull(settlement.cause()));
			loss.addTo(this.losses, BulkResult.MAX_LOSSES);
			loss.addTo(this.untold, Integer.MAX_VALUE);
			if (settlement.outcome() instanceof Outcome.InDoubt) {
				this.inDoubt += count;
			}
		}
		this.settledThrough = last;
	}

	private void stored(int count, long last, Outcome.Stored outcome) {
		if (!outcome.duplicate()) {
			if (this.firstSequence.isEmpty()) {
				this.firstSequence = OptionalLong.of(outcome.sequence());
			}
			this.lastSequence = OptionalLong.of(outcome.sequence() + count - 1);
		}
		this.stored += count;
		this.highestStored = last;
		if (!hasLoss()) {
			this.allStoredThrough = last;
		}
	}

	long settledThrough() {
		return this.settledThrough;
	}

	boolean hasLoss() {
		return !this.losses.isEmpty();
	}

	List<BulkLoss> takeUntold() {
		if (this.untold.isEmpty()) {
			return List.of();
		}
		List<BulkLoss> taken = List.copyOf(this.untold);
		this.untold.clear();
		return taken;
	}

	BulkProgress progress(long index) {
		return new Progress(index, this.settledThrough, this.highestStored, this.allStoredThrough);
	}

	BulkResult result() {
		return new Result(this.settledThrough, this.stored, this.settledThrough - this.stored - this.inDoubt,
				this.inDoubt, this.allStoredThrough, this.firstSequence, this.lastSequence, List.copyOf(this.losses));
	}

	private record Progress(long index, long settledThrough, long highestStored,
			long allStoredThrough) implements BulkProgress {

	}

	private record Result(long count, long stored, long discarded, long inDoubt, long allStoredThrough,
			OptionalLong firstSequence, OptionalLong lastSequence, List<BulkLoss> losses) implements BulkResult {

	}

	private record Loss(long firstIndex, long lastIndex, Outcome outcome, Throwable cause) implements BulkLoss {

		void addTo(List<Loss> ranges, int most) {
			Loss last = ranges.isEmpty() ? null : ranges.get(ranges.size() - 1);
			if (last != null && last.lastIndex + 1 == this.firstIndex && last.outcome.equals(this.outcome)) {
				ranges.set(ranges.size() - 1, new Loss(last.firstIndex, this.lastIndex, last.outcome, last.cause));
			}
			else if (ranges.size() < most && (last == null || last.lastIndex < this.lastIndex)) {
				ranges.add(this);
			}
		}

	}

}
