package dev.fastbus.jdbc;

import java.sql.Connection;

import org.jspecify.annotations.Nullable;

/**
 * The connection of an application's transaction, and what its driver knows of it without
 * asking the server.
 */
public interface CallerConnection {

	Connection connection();

	boolean isAlive();

	/**
	 * Tells whether a statement has failed, after which a commit quietly rolls back.
	 * @return whether the server has aborted the transaction
	 */
	boolean isAborted();

	/**
	 * Tells whether the server has reported the end of the transaction. Unless the store
	 * then finds that it committed, it counts as rolled back.
	 * @return {@code false} also if the connection broke, or if it may have committed and
	 * the store can't find out
	 */
	boolean hasHeardTheEnd();

	/**
	 * Tells whether the server has warned that a commit stopped waiting for a synchronous
	 * standby.
	 * @return whether a failover may undo the commit
	 */
	boolean hasSkippedReplication();

	/**
	 * Knows the connections of one driver.
	 */
	@FunctionalInterface
	interface Inspector {

		/**
		 * Looks inside a connection.
		 * @param connection any connection
		 * @return {@code null} unless it is an open one of that driver
		 */
		@Nullable CallerConnection inspect(Connection connection);

	}

}
