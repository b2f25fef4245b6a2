package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;

import dev.fastbus.jdbc.CallerConnection;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * What the PostgreSQL driver knows of an application's connection.
 */
public final class PostgresCallerConnection implements CallerConnection {

	private final Connection connection;

	// Kept, because a pool's wrapper stops answering once its connection has broken.
	private final BaseConnection driver;

	private PostgresCallerConnection(Connection connection, BaseConnection driver) {
		this.connection = connection;
		this.driver = driver;
	}

	/**
	 * Looks inside a connection.
	 * @param connection any connection
	 * @return {@code null} unless it is an open one of the PostgreSQL driver
	 */
	public static @Nullable PostgresCallerConnection of(Connection connection) {
		try {
			return connection.isWrapperFor(BaseConnection.class)
					? new PostgresCallerConnection(connection, connection.unwrap(BaseConnection.class)) : null;
		}
		catch (SQLException ex) {
			return null;
		}
	}

	@Override
	public boolean isAborted() {
		return this.driver.getTransactionState() == TransactionState.FAILED;
	}

	@Override
	public boolean hasHeardTheEnd() {
		return !this.driver.getQueryExecutor().isClosed() && this.driver.getTransactionState() == TransactionState.IDLE;
	}

	@Override
	public boolean hasSkippedReplication() {
		try {
			// A pool that doesn't keep connections has closed it, warnings and all.
			SqlErrors.requireReplicated(isAlive() ? this.driver.getWarnings() : null);
			return false;
		}
		catch (SQLException ex) {
			return true;
		}
	}

	@Override
	public Connection connection() {
		return this.connection;
	}

	@Override
	public boolean isAlive() {
		return !this.driver.getQueryExecutor().isClosed();
	}

}
