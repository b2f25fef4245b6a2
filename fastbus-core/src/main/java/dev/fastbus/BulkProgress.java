package dev.fastbus;

/**
 * How far a {@link Bulk} had come at one moment. Each value is an index, or 0 for none,
 * and {@code allStoredThrough <= highestStored <= settledThrough <= index}.
 */
public interface BulkProgress {

	/**
	 * Returns the index of the last message added.
	 * @return the index, which is also how many were added
	 */
	long index();

	/**
	 * Returns the index through which every message has an outcome, good or bad.
	 * @return the index
	 */
	long settledThrough();

	/**
	 * Returns the highest index known to be stored. Lower ones may be lost.
	 * @return the index
	 */
	long highestStored();

	/**
	 * Returns the index through which every message is known to be stored. It stops for
	 * good at the first loss, so it is the one to save as a checkpoint.
	 * @return the index
	 */
	long allStoredThrough();

}
