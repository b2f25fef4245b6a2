package dev.fastbus.receive;

import java.time.Instant;

import dev.fastbus.Gap;

/**
 * Hears of deliveries, for meters. Calls come from any thread and must not block.
 */
public interface ReceiveObserver {

	/** Ignores everything. */
	ReceiveObserver NONE = new ReceiveObserver() {
	};

	/**
	 * Messages are about to be handed to one subscription.
	 * @param count how many
	 */
	default void messages(int count) {
	}

	/**
	 * The first matching message of a live batch is about to be handed to one
	 * subscription.
	 * @param stored when the batch was stored, by the log's clock
	 */
	default void liveBatch(Instant stored) {
	}

	default void gap(Gap.Reason reason) {
	}

	/**
	 * A handler threw, or its payload could not be decoded.
	 */
	default void failure() {
	}

	/**
	 * A durable listener passed over an entry on which every attempt failed.
	 */
	default void skipped() {
	}

	/**
	 * A durable listener set a message aside.
	 */
	default void deadLettered() {
	}

}
