package dev.fastbus.jdbc;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;

/**
 * Ends the server's sessions that nobody is coming back for. Closing a socket doesn't
 * stop its statement, and on a silent link frees no lock.
 *
 * @param <S> the database's sessions
 */
public interface Reaper<S extends JdbcSession> {

	/**
	 * Returns a reaper for a database whose sessions need none.
	 * @param <S> its sessions
	 * @return one that does nothing
	 */
	static <S extends JdbcSession> Reaper<S> none() {
		return new Reaper<>() {
			@Override
			public void start() {
			}

			@Override
			public void stop(Deadline deadline) {
			}

			@Override
			public void suspectStall() {
			}

			@Override
			public void cleanUpAfter(LogException failure, ConnectionPurpose purpose, S session) {
			}
		};
	}

	void start();

	void stop(Deadline deadline);

	/**
	 * Hears that a call is slow, perhaps because a stalled session holds a lock.
	 */
	void suspectStall();

	/**
	 * Hears of a failed call, whose statement may still be running. It must not block.
	 * @param failure how it failed
	 * @param purpose what it was for
	 * @param session where it ran
	 */
	void cleanUpAfter(LogException failure, ConnectionPurpose purpose, S session);

}
