package dev.fastbus;

/**
 * The entries that the log retained at one moment, on all channels.
 */
public interface HistoryRange {

	/**
	 * Returns the number of the oldest entry.
	 * @return the sequence; in an empty log, the one that the next entry will get
	 */
	long firstSequence();

	/**
	 * Returns the number of the last entry stored, even if it has been trimmed since.
	 * @return the sequence, or 0 if nothing was ever stored
	 */
	default long lastSequence() {
		return head().sequence();
	}

	/**
	 * Returns the position of the last entry stored.
	 * @return the position
	 */
	Position head();

	default boolean isEmpty() {
		return firstSequence() > lastSequence();
	}

}
