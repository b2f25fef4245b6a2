package dev.fastbus.store;

import java.util.List;
import java.util.Map;

import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Units that callers' own transactions have committed beside the log, and that any
 * instance may move into it. Every call is safe to repeat, and fails as those of a
 * {@link MessageLog} do.
 */
public interface Staging {

	/**
	 * Moves the oldest committed units into the log, atomically and whoever staged them.
	 * With none to move, it doesn't take the log's lock. Unless it reports more, all that
	 * was committed before the call is in the log.
	 * @param maxMessages the most messages, although one unit is moved whatever its size
	 * @param maxBytes the most bytes, likewise
	 * @param settled units whose result need not be kept any longer
	 * @param deadline when to give up
	 * @return what happened
	 */
	Step move(int maxMessages, long maxBytes, List<Ref> settled, Deadline deadline);

	/**
	 * Says what became of committed units.
	 * @param units the units
	 * @param deadline when to give up
	 * @return the result of each one that is no longer staged
	 */
	Map<Ref, MoveResult> results(List<Ref> units, Deadline deadline);

	/**
	 * Deletes some old results that nobody asked for, and old refused messages.
	 * @param deadline when to give up
	 * @return whether more may be left
	 */
	boolean purge(Deadline deadline);

	/**
	 * Names a staged unit.
	 *
	 * @param id its place in the order of staging
	 * @param token tells it from a unit that gets the same id after a restore
	 */
	record Ref(long id, long token) {
	}

	/**
	 * What one move did.
	 *
	 * @param more whether committed units are left
	 * @param refused how many messages the log refused, and were set aside
	 * @param refusal why it refused the last of them
	 */
	record Step(boolean more, int refused, @Nullable String refusal) {
	}

	/**
	 * What became of a unit.
	 */
	sealed interface MoveResult {

		/**
		 * The log has it.
		 *
		 * @param position where its first message is
		 * @param duplicate whether that is an earlier message with the same key
		 */
		record Moved(Position position, boolean duplicate) implements MoveResult {
		}

		/**
		 * The log refused its content, and has a loss notice instead.
		 *
		 * @param reason why, without the payload
		 */
		record Refused(String reason) implements MoveResult {
		}

		/** The database has no trace of it. */
		record Missing() implements MoveResult {
		}

	}

}
