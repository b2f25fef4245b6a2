package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.jdbc.Dialect;
import dev.fastbus.jdbc.Link;
import dev.fastbus.jdbc.Reaper;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import org.postgresql.PGConnection;

/**
 * How connections to PostgreSQL begin and fail.
 *
 * @param schema where the log is
 * @param idleTimeout how long an unused connection is kept
 */
record PostgresDialect(Schema schema, Duration idleTimeout) implements Dialect<Session> {

	// Pins the level, since only a warning tells of a commit that stopped waiting for its
	// standby. Behind a pooler the session isn't ours, and the setting ends at once.
	private static final String PROBE = """
			SELECT pooled, pg_catalog.current_setting('transaction_isolation') = 'read committed',
			    pg_catalog.pg_is_in_recovery(),
			    pg_catalog.set_config('client_min_messages',
			        pg_catalog.replace(pg_catalog.current_setting('client_min_messages'), 'error', 'warning'), pooled)
			FROM (SELECT pg_catalog.pg_backend_pid() <> %s AS pooled) link""";

	PostgresDialect(Schema schema) {
		this(schema, IDLE_TIMEOUT);
	}

	@Override
	public Properties captureSockets(String token) {
		return CapturingSocketFactory.properties(token);
	}

	@Override
	public Session probe(Connection connection) throws SQLException {
		if (!connection.isWrapperFor(PGConnection.class)) {
			throw SqlErrors.notPostgres(connection.getMetaData().getDatabaseProductName(), null);
		}
		PGConnection driver = connection.unwrap(PGConnection.class);
		connection.setAutoCommit(true);
		// A pooler makes up the process id that it announces.
		try (Statement statement = connection.createStatement();
				ResultSet row = statement.executeQuery(PROBE.formatted(driver.getBackendPID()))) {
			row.next();
			// A server can't become a standby without ending its sessions.
			SqlErrors.requirePrimary(row.getBoolean(3));
			boolean behindPooler = row.getBoolean(1);
			if (behindPooler) {
				driver.setPrepareThreshold(0);
			}
			else if (driver.getPrepareThreshold() > 1) {
				// Only a prepared statement gets its results in binary.
				driver.setPrepareThreshold(1);
			}
			return new Session(connection, this.schema, row.getBoolean(2), behindPooler);
		}
	}

	@Override
	public LogException connectingFailed(Throwable failure) {
		if (failure instanceof SQLException sql) {
			return SqlErrors.translate(sql, SqlErrors.Phase.CONNECTING, false);
		}
		return new LogException(SqlErrors.classify(SqlErrors.sqlState(failure), SqlErrors.Phase.CONNECTING),
				"the data source failed: " + failure, failure);
	}

	@Override
	public LogException statementFailed(SQLException failure, boolean sessionAlive) {
		return SqlErrors.translate(failure, SqlErrors.Phase.SENT, sessionAlive);
	}

	@Override
	public SessionState stateAfter(SQLException failure) {
		String state = String.valueOf(SqlErrors.sqlState(failure));
		if (state.equals(SqlErrors.STANDBY)) {
			return SessionState.REPLICA;
		}
		return (state.startsWith("25") || state.startsWith("26")) ? SessionState.CHANGED : SessionState.SOUND;
	}

	@Override
	public Reaper<Session> reaper(Function<Deadline, Link<Session>> connect, Consumer<Link<Session>> discard) {
		return new SessionReaper(this.schema, connect, discard);
	}

}
