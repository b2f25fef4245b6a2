package dev.fastbus.broadcast;

import java.util.List;

import dev.fastbus.Outcome;
import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * What became of some consecutive units.
 *
 * @param outcome the first unit's outcome; if it is stored, the others follow it in the
 * log
 * @param cause the error, for a failure
 */
public record Settlement(Outcome outcome, @Nullable Throwable cause) {

	/**
	 * Returns the outcome of a later unit.
	 * @param messagesBefore how many messages of this settlement precede the unit
	 * @return its outcome
	 */
	public Outcome outcomeAfter(long messagesBefore) {
		if (messagesBefore > 0 && this.outcome instanceof Outcome.Stored first) {
			return new Outcome.Stored(Position.of(first.sequence() + messagesBefore, first.position().batchId()),
					false);
		}
		return this.outcome;
	}

	public void settleReceipts(List<Unit> units) {
		long messagesBefore = 0;
		for (Unit unit : units) {
			SettableReceipt receipt = unit.receipt();
			if (receipt != null) {
				receipt.settle(outcomeAfter(messagesBefore), this.cause);
			}
			messagesBefore += unit.count();
		}
	}

}
