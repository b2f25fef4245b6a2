package dev.fastbus;

/**
 * What {@link Broadcaster#flush} found.
 */
public interface FlushResult {

	/**
	 * Returns how many of the messages accepted before the flush still have no outcome.
	 * @return 0 unless time ran out
	 */
	long pending();

	/**
	 * Returns how many messages were discarded or in doubt since start-up. Compare two
	 * flushes to learn about the time between them.
	 * @return the count, in all modes
	 */
	long notStored();

}
