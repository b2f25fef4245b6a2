package dev.fastbus.broadcast;

import dev.fastbus.Receipt;
import org.jspecify.annotations.Nullable;

/**
 * Holds back what is broadcast inside a transaction.
 */
public interface Transactions {

	/** Knows of no transaction. */
	Transactions NONE = (unit, outbox) -> null;

	/**
	 * Makes a unit part of the calling thread's transaction, if there is one.
	 * @param unit the unit
	 * @param outbox the outbox of its mode
	 * @return its receipt, or {@code null} outside a transaction
	 */
	@Nullable Receipt hold(Unit unit, ModeOutbox outbox);

	/**
	 * Tells whether a transaction of the calling thread has something to send when it
	 * ends.
	 * @return whether one has
	 */
	default boolean isHolding() {
		return false;
	}

}
