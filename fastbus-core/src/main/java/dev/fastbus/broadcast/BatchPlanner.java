package dev.fastbus.broadcast;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

import dev.fastbus.Outcome;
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
	 * Returns the next batch. It ends before a unit with an expectation, which must see
	 * the effect of those before it.
	 */
	List<Unit> nextBatch(List<Unit> units) {
		int most = Math.min(units.size(), (this.suspects > 0) ? (this.suspects + 1) / 2 : this.limit);
		int end = Math.min(1, most);
		while (end < most && units.get(end).conditions().expectations().isEmpty()) {
			end++;
		}
		return units.subList(0, end);
	}

	/** Returns the leading units that fit a log's capacity, and at least one. */
	static List<Unit> cutTo(long capacity, List<Unit> units) {
		long room = capacity;
		for (int end = 0; end < units.size() && capacity != Long.MAX_VALUE; end++) {
			room -= units.get(end).sizeInBatch();
			if (room < 0) {
				return units.subList(0, Math.max(1, end));
			}
		}
		return units;
	}

	/**
	 * Returns what has to be sent of a batch: not the units whose key is in the log, or
	 * earlier in the batch.
	 */
	List<Unit> withoutRepeats(List<Unit> batch) {
		if (!hasKeys(batch)) {
			return batch;
		}
		Set<String> keys = new HashSet<>();
		return batch.stream().filter((unit) -> {
			String key = unit.conditions().key();
			return key == null || (!this.repeatedKeys.containsKey(key) && keys.add(key));
		}).toList();
	}

	/**
	 * Gives the outcomes of a batch that was stored {@link #withoutRepeats}, in order.
	 */
	List<Part> outcomesOf(List<Unit> batch, Position first) {
		if (!hasKeys(batch)) {
			return List.of(Part.stored(batch, first, false));
		}
		List<Part> parts = new ArrayList<>();
		Map<String, Position> taken = new HashMap<>();
		Position start = first;
		Position next = first;
		int from = 0;
		for (int i = 0; i < batch.size(); i++) {
			Unit unit = batch.get(i);
			String key = unit.conditions().key();
			Position original = originalOf(unit);
			if (key != null && original == null) {
				original = taken.putIfAbsent(key, next);
			}
			if (original == null) {
				next = Position.of(next.sequence() + unit.count(), next.batchId());
			}
			else {
				parts.add(Part.stored(batch.subList(from, i), start, false));
				parts.add(Part.stored(List.of(unit), original, true));
				from = i + 1;
				start = next;
			}
		}
		parts.add(Part.stored(batch.subList(from, batch.size()), start, false));
		parts.removeIf((part) -> part.units().isEmpty());
		return parts;
	}

	private static boolean hasKeys(List<Unit> batch) {
		for (Unit unit : batch) {
			if (unit.conditions().key() != null) {
				return true;
			}
		}
		return false;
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

	/** Consecutive units with one settlement. */
	record Part(List<Unit> units, Settlement settlement) {

		static Part stored(List<Unit> units, Position first, boolean duplicate) {
			return new Part(units, new Settlement(new Outcome.Stored(first, duplicate), null));
		}

	}

}
