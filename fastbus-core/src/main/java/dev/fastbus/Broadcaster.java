package dev.fastbus;

import java.time.Duration;
import java.util.List;

/**
 * Sends messages to every instance of the application. Safe for concurrent use.
 * <p>
 * What a return proves depends on the {@link DeliveryMode}. In every mode a call either
 * throws having accepted nothing, or accepts its messages, which then get exactly one
 * {@link Outcome}. Messages that one thread sends in one mode are stored in call order.
 * <p>
 * Inside a Spring transaction nothing leaves before the commit, and a return proves only
 * that the message is held.
 */
public interface Broadcaster {

	/**
	 * Sends one message. The payload is encoded before the call returns.
	 * @param channel 1 to 255 characters, with {@code .} between segments
	 * @param payload a {@code byte[]} (copied), a {@code String} (sent as UTF-8) or any
	 * other object (sent as JSON)
	 * @return the way to learn the message's outcome
	 * @throws IllegalArgumentException if the channel or payload is invalid or too large
	 * @throws BroadcastRejectedException if the message was not accepted
	 * @throws BroadcastFailedException if the mode is {@code sync} and the message is not
	 * known to be stored
	 */
	Receipt broadcast(String channel, Object payload);

	/**
	 * Sends one message with its headers and options, as
	 * {@link #broadcast(String, Object)} does.
	 * @param message the message
	 * @return the way to learn the message's outcome
	 */
	Receipt broadcast(OutgoingMessage message);

	/**
	 * Sends messages as one unit: they share one outcome and are adjacent in the log. A
	 * unit may exceed the batch limits, but not the queue's.
	 * @param messages at least one message, all on channels of the same mode
	 * @return the way to learn the unit's outcome; its sequence is the first message's
	 */
	Receipt broadcastAll(List<OutgoingMessage> messages);

	/**
	 * Opens a bulk that halts on failure, as {@link #openBulk(BulkOptions)} does.
	 * @return the bulk, which must be committed or closed
	 */
	default Bulk openBulk() {
		return openBulk(BulkOptions.haltOnFailure());
	}

	/**
	 * Opens a stream for any number of messages. A bulk always works as {@code retry}
	 * mode does, whatever the configured modes. It takes no part in a transaction: its
	 * messages leave at once, and a rollback doesn't take them back.
	 * @param options what to do on failure, and the limits of flow control
	 * @return the bulk, which must be committed or closed
	 * @throws IllegalArgumentException on a {@link #withMode view} for another mode
	 * @throws BroadcastRejectedException if too many bulks are open, or the broadcaster
	 * has stopped
	 */
	Bulk openBulk(BulkOptions options);

	/**
	 * Returns a view of this broadcaster that sends in one mode, whatever the channel.
	 * @param mode the mode
	 * @return the view, which is cheap and needs no closing
	 */
	Broadcaster withMode(DeliveryMode mode);

	/**
	 * Waits until every message accepted before this call, in any mode, has an outcome.
	 * Later messages don't extend the wait. Safe to call from an error handler. An
	 * interrupt ends the wait early and leaves the thread's interrupt flag set.
	 * @param timeout the longest wait
	 * @return what became of them; running out of time is a result, not an exception
	 */
	FlushResult flush(Duration timeout);

}
