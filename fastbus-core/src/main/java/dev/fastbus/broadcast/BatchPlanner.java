package dev.fastbus.broadcast;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * The units that a writer has taken and not yet settled, and the choice of how many to
 * send next. A batch is always a prefix of the window, and usually all of it.
 * <p>
 * When the log refuses a batch for its content, the window bisects it from left to right
 * until the culprit stands alone. After a culprit it starts again from one unit and
 * doubles, so that a run of many culprits costs one small write each.
 */
final class BatchPlanner {

	private final Map<String, Position> repeatedKeys = new HashMap<>();

	private List<Unit> units = List.of();

	// How many leading units hold a culprit, or 0.
	private int suspects;

	private int limit;

	void fill(List<Unit> units) {
		this.units = units;
		this.repeatedKeys.clear();
		this.suspects = 0;
		this.limit = units.size();
	}

	boolean isEmpty() {
		return this.units.isEmpty();
	}

	List<Unit> all() {
		return this.units;
	}

	Unit first() {
		return this.units.get(0);
	}

	List<Unit> prefix(Predicate<Unit> condition) {
		int end = 0;
		while (end < this.units.size() && condition.test(this.units.get(end))) {
			end++;
		}
		return this.units.subList(0, end);
	}

	/**
	 * Returns the next batch. It ends before a unit that must see the effect of those
	 * before it: one with an expectation, or with a key that is already in the batch or
	 * the log.
	 */
	List<Unit> nextBatch() {
		int most = Math.min(this.units.size(), (this.suspects > 0) ? (this.suspects + 1) / 2 : this.limit);
		Set<String> keys = new HashSet<>();
		int end = 0;
		for (; end < most; end++) {
			Unit.Conditions conditions = this.units.get(end).conditions();
			String key = conditions.key();
			boolean repeats = key != null && (!keys.add(key) || this.repeatedKeys.containsKey(key));
			if (end > 0 && (repeats || !conditions.expectations().isEmpty())) {
				break;
			}
		}
		return this.units.subList(0, end);
	}

	void refused(int batchSize) {
		this.suspects = batchSize;
	}

	void repeated(Map<String, Position> originals) {
		this.repeatedKeys.putAll(originals);
	}

	/**
	 * Returns the message that the log says took the first unit's key, if any did.
	 */
	@Nullable Position originalOfFirst() {
		String key = first().conditions().key();
		return (key != null) ? this.repeatedKeys.get(key) : null;
	}

	void remove(int count) {
		this.units = (count < this.units.size()) ? this.units.subList(count, this.units.size()) : List.of();
		if (this.suspects > 0) {
			this.suspects = Math.max(0, this.suspects - count);
			this.limit = 1;
		}
		else {
			this.limit = (int) Math.min(2L * this.limit, Integer.MAX_VALUE);
		}
	}

}
