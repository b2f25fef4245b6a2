package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.SQLException;

import dev.fastbus.jdbc.JdbcDatabase;
import dev.fastbus.jdbc.JdbcSession;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * One of fastbus's own connections. Each statement commits by itself.
 */
final class Session implements JdbcSession {

	private final MySqlCallerConnection link;

	private final Sql sql;

	private final String database;

	Session(MySqlCallerConnection link, Sql sql, String database) {
		this.link = link;
		this.sql = sql;
		this.database = database;
	}

	Sql sql() {
		return this.sql;
	}

	/** Returns what {@link Server#identity} gave when the session began. */
	String database() {
		return this.database;
	}

	/** Calls a procedure whose first parameter is how long it may wait for a lock. */
	<T extends @Nullable Object> T write(String procedure, Deadline deadline, Results.Reader<T> reader,
			@Nullable Object... parameters) throws SQLException {
		@Nullable Object[] all = new Object[parameters.length + 1];
		all[0] = Math.max(1, JdbcDatabase.lockTimeoutMillis(deadline) / 1000);
		System.arraycopy(parameters, 0, all, 1, parameters.length);
		return this.sql.call(procedure, reader, all);
	}

	@Override
	public Connection connection() {
		return this.sql.connection();
	}

	@Override
	public void ping() throws SQLException {
		if (!connection().isValid(0)) {
			throw new SQLException("the server did not answer a ping", "08006");
		}
	}

	@Override
	public void verify() throws SQLException {
		this.sql.call("require_primary", Results.IGNORED);
	}

	@Override
	public boolean isOpen() {
		return this.link.isAlive();
	}

	@Override
	public boolean isIdle() {
		return this.link.hasHeardTheEnd();
	}

	@Override
	public boolean isAnswer(SQLException failure) {
		return SqlErrors.classify(failure) != LogException.Kind.UNANSWERED;
	}

}
