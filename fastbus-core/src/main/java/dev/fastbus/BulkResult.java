package dev.fastbus;

import java.util.List;
import java.util.OptionalLong;

/**
 * What became of the messages of a {@link Bulk}:
 * {@code count = stored + discarded + inDoubt}.
 */
public interface BulkResult {

	/** The most ranges that {@link #losses()} lists. */
	int MAX_LOSSES = 1_000;

	/**
	 * Returns how many messages were added.
	 * @return the count
	 */
	long count();

	/**
	 * Returns how many messages are stored.
	 * @return the count, which includes repeats of an idempotency key
	 */
	long stored();

	long discarded();

	long inDoubt();

	/**
	 * Returns the index through which every message is known to be stored. After a halt
	 * the log holds exactly this prefix, and either all or none of the next
	 * {@link #inDoubt()} messages.
	 * @return the index, or 0
	 */
	long allStoredThrough();

	/**
	 * Returns the sequence of the first message that the bulk is known to have added to
	 * the log.
	 * @return the sequence, if there is such a message
	 */
	OptionalLong firstSequence();

	/**
	 * Returns the sequence of the last message that the bulk is known to have added to
	 * the log. Other broadcasts may lie between the first and the last.
	 * @return the sequence, if there is such a message
	 */
	OptionalLong lastSequence();

	/**
	 * Returns the lost ranges in order, with neighbours of the same outcome joined.
	 * @return the first {@link #MAX_LOSSES} ranges
	 * @see BulkOptions#withLossListener
	 */
	List<BulkLoss> losses();

}
