package dev.fastbus.broadcast;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DiscardReason;
import dev.fastbus.Receipt;

/**
 * The outbox that accepts the broadcasts of one mode.
 */
public interface ModeOutbox extends Outbox {

	/**
	 * Accepts a unit and counts it, returning once the mode's promise holds.
	 * @param unit a unit with no ticket or receipt yet
	 * @return its receipt
	 * @throws BroadcastRejectedException if nothing was accepted; the caller counts that
	 * @throws BroadcastFailedException if the mode waits for the outcome, and it is a
	 * failure
	 */
	Receipt accept(Unit unit);

	/**
	 * Accepts a unit and at once discards it, with a report and a loss notice. This
	 * stands in for a rejection when there is no caller to throw to.
	 * @param unit the unit, whose receipt is settled if it has one
	 * @param reason why
	 * @param cause the details
	 */
	void acceptAndDiscard(Unit unit, DiscardReason reason, Throwable cause);

	/**
	 * Owes receivers a notice of a unit that this outbox will never write. It is stored
	 * after all that was accepted before this call, and ahead of all that is accepted
	 * after it.
	 * @param unit the unit
	 * @return {@code false} if this outbox can't, and the caller must give notice
	 */
	default boolean announceLoss(Unit unit) {
		return false;
	}

}
