package dev.fastbus;

/**
 * A stream of any number of messages, stored in order and in constant memory. Messages
 * are numbered from 1 by their <em>index</em>, and progress is cumulative, so there are
 * no receipts. Safe for concurrent use.
 * <p>
 * A bulk is not atomic: messages are stored and delivered while it is open, and other
 * broadcasts come between them. They wait in memory, and are retried, counted and
 * reported as in {@link DeliveryMode#RETRY}.
 *
 * @see Broadcaster#openBulk(BulkOptions)
 */
public interface Bulk extends AutoCloseable {

	/**
	 * Adds a message, stalling while too much has no outcome yet. If it throws, the
	 * message was not accepted and has no index.
	 * @param channel the channel
	 * @param payload the payload, as for {@link Broadcaster#broadcast(String, Object)}
	 * @return the progress so far, whose {@link BulkProgress#index()} is this message's
	 * @throws IllegalArgumentException if the channel or payload is invalid or too large
	 * @throws BulkTimeoutException if the stall lasted too long, or was interrupted
	 * @throws BulkHaltedException if an earlier message failed and the bulk halted
	 * @throws BulkClosedException if the bulk is committed or closed
	 * @throws BroadcastRejectedException if the broadcaster has stopped
	 */
	BulkProgress add(String channel, Object payload);

	/**
	 * Adds a message with its headers and options, as {@link #add(String, Object)} does.
	 * @param message the message
	 * @return the progress so far
	 */
	BulkProgress add(OutgoingMessage message);

	/**
	 * Returns the progress so far without waiting, also once the bulk has ended.
	 * @return the progress
	 */
	BulkProgress progress();

	/**
	 * Ends the bulk and waits until every message has an outcome, which the retry
	 * settings bound.
	 * @return the result, which has losses only if the bulk continues on failure
	 * @throws BulkHaltedException if a message failed and the bulk halted
	 * @throws EmptyBulkException if no message was added
	 * @throws BulkClosedException if the bulk is committed or closed
	 * @throws BulkTimeoutException if the wait was interrupted; commit again to go on
	 * waiting
	 */
	BulkResult commit();

	/**
	 * Adds a last message and commits.
	 * @param last the message
	 * @return the result
	 */
	default BulkResult commit(OutgoingMessage last) {
		add(last);
		return commit();
	}

	/**
	 * Ends the bulk, if a commit hasn't, and waits until every message has an outcome.
	 * This is no rollback: what was added is still stored, or reported to the error
	 * handlers. An interrupt ends only the wait, and leaves the thread's flag set.
	 */
	@Override
	void close();

}
