package dev.fastbus;

/**
 * Consecutive messages of a {@link Bulk} that were discarded or are in doubt.
 */
public interface BulkLoss {

	long firstIndex();

	/**
	 * Returns the index of the last message of the range.
	 * @return the index, inclusive
	 */
	long lastIndex();

	/**
	 * Returns what became of the messages.
	 * @return {@link Outcome.Discarded} or {@link Outcome.InDoubt}
	 */
	Outcome outcome();

	/**
	 * Returns why.
	 * @return the error of the range's first message
	 */
	Throwable cause();

}
