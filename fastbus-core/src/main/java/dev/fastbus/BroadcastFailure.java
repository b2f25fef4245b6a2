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
	 * Returns the same messages, grouped by the call that sent them. Giving each group to
	 * {@link Broadcaster#broadcastAll} sends it as the unit that it was.
	 * @return the units in order, or none if {@link #messages()} has none; by default,
	 * all messages as one unit
	 * @since 0.2.0
	 */
	default List<List<OutgoingMessage>> units() {
		List<OutgoingMessage> messages = messages();
		return messages.isEmpty() ? List.of() : List.of(messages);
	}

	/**
	 * Returns how many messages failed.
	 * @return the exact count, also when {@link #messages()} is empty
	 */
	long count();

	/**
	 * Returns the bus on which the messages were sent, since a handler hears from all
	 * buses.
	 * @return its name
	 * @since 0.2.0
	 */
	default String bus() {
		return Bus.DEFAULT_NAME;
	}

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
