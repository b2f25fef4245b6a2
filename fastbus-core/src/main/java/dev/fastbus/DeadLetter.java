package dev.fastbus;

import java.time.Instant;

/**
 * A copy of a message that a durable listener gave up on.
 *
 * @since 0.2.0
 * @see DeadLetters
 */
public interface DeadLetter {

	ReceivedMessage message();

	/**
	 * Returns how often the listener failed on the message.
	 * @return the count, failed retries included
	 */
	int attempts();

	/**
	 * Describes the last failure. Exceptions' messages can quote the payload.
	 * @return the class and message of the exception and of each cause, a line each
	 */
	String error();

	/**
	 * Returns when the listener last failed on the message.
	 * @return a time by the database's clock
	 */
	Instant failedAt();

}
