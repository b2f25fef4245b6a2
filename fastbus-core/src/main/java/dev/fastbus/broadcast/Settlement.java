package dev.fastbus.broadcast;

import java.util.List;

import dev.fastbus.DiscardReason;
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

	/** The settlement of what stays on a disk for a later process. */
	public static final Settlement DEFERRED = new Settlement(new Outcome.Deferred(), null);

	public static Settlement discarded(DiscardReason reason, Throwable cause) {
		return new Settlement(new Outcome.Discarded(reason), cause);
	}

	/**
	 * Tells whether receivers miss something. A failed expectation is an answer that the
	 * sender asked for.
	 * @return whether the units are discarded for any other reason, or in doubt
	 */
	public boolean isLoss() {
		return this.cause != null && !(this.outcome instanceof Outcome.Discarded discarded
				&& discarded.reason() == DiscardReason.UNEXPECTED_SEQUENCE);
	}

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
				settle(receipt, messagesBefore);
			}
			messagesBefore += unit.count();
		}
	}

	private void settle(SettableReceipt receipt, long messagesBefore) {
		if (messagesBefore > 0 && this.outcome instanceof Outcome.Stored first) {
			receipt.settleStored(first.sequence() + messagesBefore, first.position().batchId());
		}
		else {
			receipt.settle(this.outcome, this.cause);
		}
	}

}
