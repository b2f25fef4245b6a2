package dev.fastbus;

import java.util.Optional;

/**
 * One pass over {@link BroadcastHistory history}, in bounded memory.
 */
public interface Replay {

	/**
	 * Fixes the log's head, then calls the handler on this thread for every matching
	 * message and gap up to it, in order. A return proves that nothing was left out
	 * untold. An exception from the handler ends the replay and is rethrown. A replay
	 * runs once.
	 * @param handler the handler
	 * @return the head, after which a subscription can take over
	 * @throws HistoryException if the replay was cancelled, the database stayed away, or
	 * the log was reset so that the head is no longer in it
	 */
	Position run(BroadcastHandler handler);

	/**
	 * Makes {@link #run} throw, even in the middle of a query. A call to the handler that
	 * is under way is left to finish. Safe from any thread and at any time.
	 */
	void cancel();

	/**
	 * Returns how far the replay has come, to resume after a failure.
	 * @return the position after the last call that the handler completed, or nothing if
	 * the start has not been passed yet
	 */
	Optional<Position> position();

}
