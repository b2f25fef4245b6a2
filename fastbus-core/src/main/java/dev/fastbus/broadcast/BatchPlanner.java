package dev.fastbus.broadcast;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * Chooses how many of the units in flight to send next. A batch is always a prefix of
 * them, and usually all.
 * <p>
 * When the log refuses a batch for its content, the planner bisects it from left to right
 * until the culprit stands alone. After a culprit it starts again from one unit and
 * doubles, so that many culprits in a row cost one small write each.
 */
final class BatchPlanner {

	private final Map<String, Position> repeatedKeys = new HashMap<>();

	// How many leading units hold a culprit, or 0.
	private int suspects;

	private int limit;

	void taken(int units) {
		this.repeatedKeys.clear();
		this.suspects = 0;
		this.limit = units;
	}

	/**
	 * Returns the next batch. It ends before a unit that must see the effect of those
	 * before it: one with an expectation, or with a key that is already in the batch or
	 * the log.
	 */
	List<Unit> nextBatch(List<Unit> units) {
		int most = Math.min(units.size(), (this.suspects > 0) ? (this.suspects + 1) / 2 : this.limit);
		Set<String> keys = new HashSet<>();
		int end = 0;
		for (; end < most; end++) {
			Unit.Conditions conditions = units.get(end).conditions();
			String key = conditions.key();
			boolean repeats = key != null && (!keys.add(key) || this.repeatedKeys.containsKey(key));
			if (end > 0 && (repeats || !conditions.expectations().isEmpty())) {
				break;
			}
		}
		return units.subList(0, end);
	}

	void refused(int batchSize) {
		this.suspects = batchSize;
	}

	void repeated(Map<String, Position> originals) {
		this.repeatedKeys.putAll(originals);
	}

	/**
	 * Returns the message that the log says took a unit's key, if any did.
	 */
	@Nullable Position originalOf(Unit unit) {
		String key = unit.conditions().key();
		return (key != null) ? this.repeatedKeys.get(key) : null;
	}

	void settled(int count) {
		if (this.suspects > 0) {
			this.suspects = Math.max(0, this.suspects - count);
			this.limit = 1;
		}
		else {
			this.limit = (int) Math.min(2L * this.limit, Integer.MAX_VALUE);
		}
	}

}
