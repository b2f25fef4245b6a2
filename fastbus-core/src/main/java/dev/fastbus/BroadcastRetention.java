package dev.fastbus;

/**
 * Removes old entries from the log on demand. Only the oldest entries are ever removed, a
 * whole batch at a time, and a receiver that had not read them gets an
 * {@link Gap.Reason#EXPIRED EXPIRED} gap. Calls don't hold up senders, and are safe on
 * many instances at once.
 */
public interface BroadcastRetention {

	/**
	 * Applies {@code fastbus.retention.max-age} and {@code max-size} now, and forgets
	 * expired idempotency keys. It is what automatic trimming does.
	 * @return how many entries this call removed
	 * @throws FastbusException if the database fails or the thread is interrupted; what
	 * was removed until then stays removed
	 */
	long trim();

	/**
	 * Removes the entries up to a position, whatever their age. Nothing after the
	 * position is removed, so a batch that goes on past it stays whole.
	 * @param position the last entry that may go
	 * @return how many entries this call removed
	 * @throws IllegalArgumentException if the position is not in this log's history
	 * @throws FastbusException if the database fails or the thread is interrupted
	 */
	long trimThrough(Position position);

}
