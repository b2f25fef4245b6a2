package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;

/**
 * What {@link Connections} has to know of one kind of database and its drivers.
 *
 * @param <S> its sessions
 */
public interface Dialect<S extends JdbcSession> {

	/** Leaves room to be rid of an unused connection within a minute. */
	Duration IDLE_TIMEOUT = Duration.ofSeconds(45);

	/**
	 * Says how to have the driver take its sockets from a {@link SocketCapture}.
	 * @param token names the capture
	 * @return driver properties
	 */
	Properties captureSockets(String token);

	/**
	 * Finds out what is at the other end of a new connection.
	 * @param connection the connection
	 * @return its session
	 * @throws SQLException if the server fails, or cannot be used for now
	 */
	S probe(Connection connection) throws SQLException;

	/**
	 * Classifies a failure to connect.
	 * @param failure the driver's or the data source's
	 * @return what to throw
	 */
	LogException connectingFailed(Throwable failure);

	/**
	 * Classifies the failure of a statement, leaving out whatever could quote a payload.
	 * @param failure the driver's
	 * @param sessionAlive whether the connection outlived it
	 * @return what to throw
	 */
	LogException statementFailed(SQLException failure, boolean sessionAlive);

	/**
	 * Says what a statement's failure means for its session.
	 * @param failure the driver's
	 * @return the session's state
	 */
	SessionState stateAfter(SQLException failure);

	/**
	 * Makes the reaper, which is yet to be started.
	 * @param connect opens a link outside the pools
	 * @param discard closes such a link
	 * @return the reaper
	 */
	Reaper<S> reaper(Function<Deadline, Link<S>> connect, Consumer<Link<S>> discard);

	/**
	 * Says how long a connection is kept for a call that doesn't come.
	 * @return the time
	 */
	default Duration idleTimeout() {
		return IDLE_TIMEOUT;
	}

	/**
	 * What is left of a session after a failure.
	 */
	enum SessionState {

		/** It is as good as before. */
		SOUND,

		/** It is not what it was, as on a demoted primary. A new one may be better. */
		CHANGED,

		/** Its server is a replica, which counts as losing the database. */
		REPLICA

	}

}
