package dev.fastbus.broadcast;

import java.util.List;
import java.util.UUID;

import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Writer}'s view of the units that wait for it. The writer takes a slice,
 * settles all of it in order, a prefix at a time, and only then takes the next. It is
 * never interrupted during these calls.
 */
public interface BatchSource {

	/**
	 * Hands over the oldest units. If this throws, none are taken.
	 * @param limits the most to take, although one unit is taken whatever its size
	 * @param deadline how long to wait for one
	 * @return the units, or {@code null} if there are none by the deadline or a
	 * {@link #wake}
	 */
	@Nullable Slice take(Limits limits, Deadline deadline);

	/**
	 * Ends the current or the next wait in {@link #take}.
	 */
	void wake();

	/**
	 * Gives the oldest taken units their outcome, which is already counted and reported.
	 * To keep what callers see consistent: free their room, then settle their receipts,
	 * then release flushes. If this throws, it is called again with the same arguments.
	 * @param units the units
	 * @param settlement what became of them
	 */
	void settle(List<Unit> units, Settlement settlement);

	/**
	 * Units that were numbered under one writer id.
	 *
	 * @param writer the id
	 * @param units at least one unit, in rising order of tickets
	 */
	record Slice(UUID writer, List<Unit> units) {
	}

}
