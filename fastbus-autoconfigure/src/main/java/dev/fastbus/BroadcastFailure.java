package dev.fastbus;

import java.util.List;

/**
 * Messages that were discarded or are in doubt for the same cause.
 */
public interface BroadcastFailure {

	/**
	 * Returns the messages, in order and fit to send again.
	 * @return the messages, or none if they are unreadable or if the handlers fell so far
	 * behind that reports were merged
	 */
	List<OutgoingMessage> messages();

	/**
	 * Returns how many messages failed.
	 * @return the exact count, also when {@link #messages()} is empty
	 */
	long count();

	DeliveryMode mode();

	/**
	 * Returns what became of the messages.
	 * @return {@link Outcome.Discarded} or {@link Outcome.InDoubt}
	 */
	Outcome outcome();

	/**
	 * Returns why.
	 * @return the last error; in a merged report, that of the last one merged
	 */
	Throwable cause();

	/**
	 * Returns how often writing the messages was tried.
	 * @return 0 if their turn never came
	 */
	int attempts();

}
