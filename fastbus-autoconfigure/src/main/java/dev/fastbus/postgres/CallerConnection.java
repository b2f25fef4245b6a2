package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;

import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;
import org.postgresql.util.PSQLWarning;
import org.postgresql.util.ServerErrorMessage;

/**
 * The connection of an application's transaction, and what the driver knows of it without
 * asking the server.
 */
public final class CallerConnection {

	private final Connection connection;

	// Kept, because a pool's wrapper stops answering once its connection has broken.
	private final BaseConnection driver;

	private CallerConnection(Connection connection, BaseConnection driver) {
		this.connection = connection;
		this.driver = driver;
	}

	/**
	 * Looks inside a connection.
	 * @param connection any connection
	 * @return {@code null} unless it is an open one of the PostgreSQL driver
	 */
	public static @Nullable CallerConnection of(Connection connection) {
		try {
			return connection.isWrapperFor(BaseConnection.class)
					? new CallerConnection(connection, connection.unwrap(BaseConnection.class)) : null;
		}
		catch (SQLException ex) {
			return null;
		}
	}

	/**
	 * Tells whether a statement has failed, after which a commit quietly rolls back.
	 * @return whether the server has aborted the transaction
	 */
	public boolean isAborted() {
		return this.driver.getTransactionState() == TransactionState.FAILED;
	}

	/**
	 * Tells whether the server has reported the end of the transaction.
	 * @return {@code false} also if the connection broke
	 */
	public boolean hasHeardTheEnd() {
		return !this.driver.getQueryExecutor().isClosed() && this.driver.getTransactionState() == TransactionState.IDLE;
	}

	/**
	 * Tells whether the server has warned that a commit stopped waiting for a synchronous
	 * standby.
	 * @return whether a failover may undo the commit
	 */
	public boolean hasSkippedReplication() {
		try {
			for (SQLWarning warning = this.driver.getWarnings(); warning != null; warning = warning.getNextWarning()) {
				ServerErrorMessage message = (warning instanceof PSQLWarning server) ? server.getServerErrorMessage()
						: null;
				if (message != null && "SyncRepWaitForLSN".equals(message.getRoutine())) {
					return true;
				}
			}
			return false;
		}
		catch (SQLException ex) {
			// A pool that doesn't keep connections has closed it.
			return false;
		}
	}

	Connection connection() {
		return this.connection;
	}

	boolean isAlive() {
		return !this.driver.getQueryExecutor().isClosed();
	}

}
