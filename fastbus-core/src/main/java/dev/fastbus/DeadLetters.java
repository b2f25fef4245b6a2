package dev.fastbus;

import java.util.List;

/**
 * The messages that durable listeners set aside under
 * {@code fastbus.durable.on-failure=dead-letter}. They outlive retention, and stay until
 * they are retried with success or discarded, or their listener is deleted.
 * <p>
 * Every method works from any instance, asks the database, and throws
 * {@link FastbusException} if it cannot.
 *
 * @since 0.2.0
 */
public interface DeadLetters {

	/**
	 * Lists a listener's dead letters.
	 * @param listener the durable listener's name
	 * @param limit the most to return, from 1
	 * @return the oldest, in log order
	 */
	List<DeadLetter> list(String listener, int limit);

	/**
	 * Asks for one more call with a message, to this listener only. The owner of its
	 * partition makes it within about a second, between two other calls, and so out of
	 * key order. If it succeeds the dead letter goes, in the call's transaction; if not,
	 * it stays with the new error. Asking twice before then causes one call.
	 * @param listener the durable listener's name
	 * @param sequence the message's sequence
	 * @return whether there is such a dead letter; {@code true} proves that the request
	 * is stored, not that the call was made
	 */
	boolean retry(String listener, long sequence);

	/**
	 * Deletes a dead letter for good.
	 * @param listener the durable listener's name
	 * @param sequence the message's sequence
	 * @return whether there was one
	 */
	boolean discard(String listener, long sequence);

}
