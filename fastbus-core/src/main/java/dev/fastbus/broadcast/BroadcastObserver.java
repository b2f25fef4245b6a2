package dev.fastbus.broadcast;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import org.jspecify.annotations.Nullable;

/**
 * Counts what happens to messages. Calls come from any thread and must be quick. For each
 * mode, accepted + recovered = settled + pending.
 */
public interface BroadcastObserver {

	/** Counts nothing. */
	BroadcastObserver NONE = new BroadcastObserver() {
	};

	default void accepted(DeliveryMode mode, long messages) {
	}

	/**
	 * Counts messages that an earlier run left in the spool.
	 * @param mode the mode
	 * @param messages how many
	 */
	default void recovered(DeliveryMode mode, long messages) {
	}

	default void settled(DeliveryMode mode, Outcome outcome, long messages) {
	}

	/**
	 * Counts messages of a call that threw before accepting them.
	 * @param mode the mode
	 * @param reason why, or {@code null} for a bad argument
	 * @param messages how many
	 */
	default void rejected(DeliveryMode mode, BroadcastRejectedException.@Nullable Reason reason, long messages) {
	}

	default void attempted(DeliveryMode mode, int messages, long nanos) {
	}

	default void retried(DeliveryMode mode) {
	}

}
