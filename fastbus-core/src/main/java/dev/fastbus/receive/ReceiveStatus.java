package dev.fastbus.receive;

import java.util.List;

import dev.fastbus.Position;
import dev.fastbus.store.LogRange;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * What this instance knows of its receiving, without asking the database.
 *
 * @param reader the state of the live reader
 * @param lastFailure the last failed read, even if later ones worked
 * @param range the log's range when it was last seen; stale while the reader isn't
 * reading
 * @param subscriptions the open subscriptions, including listeners
 */
public record ReceiveStatus(ReaderState reader, @Nullable LastFailure lastFailure, @Nullable LogRange range,
		List<SubscriptionStatus> subscriptions) {

	/**
	 * What the live reader is doing.
	 */
	public enum ReaderState {

		/** There is no subscription, so nothing is read. */
		IDLE,

		/** It follows the log. */
		READING,

		/**
		 * The last live read, or the last read of a replay, failed and is being retried.
		 */
		FAILING,

		/** The application context is stopped. */
		STOPPED

	}

	/**
	 * One subscription.
	 *
	 * @param name a listener's name, or {@code subscription-N}
	 * @param pattern its pattern
	 * @param position how far delivery has come
	 * @param lag the log entries, on all channels, between there and the last known head
	 */
	public record SubscriptionStatus(String name, String pattern, Position position, long lag) {
	}

}
