package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;

import dev.fastbus.jdbc.JdbcSession;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * Runs SQL on one connection. Each statement commits by itself, runs at READ COMMITTED
 * whatever the connection's default, and has {@code ${schema}} filled in. Nothing may
 * leave state in the session, because behind a pooler the next statement runs in another.
 * <p>
 * A statement fails if a standby answered it, or if its commit stopped waiting for a
 * synchronous standby.
 */
final class Session implements JdbcSession {

	/**
	 * Ends a statement that may write nothing, but whose answer promises that what it saw
	 * will last. Only a commit that wrote waits for the synchronous standby, and a
	 * standby that has one commit has all the earlier ones.
	 */
	static final String REPLICATED = "; INSERT INTO ${schema}.writer (id) SELECT '" + new UUID(0, 0) + "' "
			+ "WHERE pg_catalog.current_setting('synchronous_standby_names') <> '' "
			+ "ON CONFLICT (id) DO UPDATE SET touched_at = pg_catalog.now()";

	/**
	 * The condition of a read whose answer must be current. A balancer can send one
	 * statement to a standby without any probe going there too.
	 */
	static final String ON_PRIMARY = "${schema}.require_primary()";

	// A pooler may send each transaction to another server, so each has to ask again what
	// a direct link asks once.
	private static final String PROBE = "SELECT pg_catalog.pg_is_in_recovery(), "
			+ "pg_catalog.set_config('client_min_messages', 'warning', true); ";

	private static final int BUFFER_SIZE = 128 * 1024;

	private final Connection connection;

	private final Schema schema;

	private final boolean readCommitted;

	private final boolean behindPooler;

	private final String tag = "/* fastbus " + UUID.randomUUID() + " */ ";

	private byte @Nullable [] buffer;

	private boolean expectsLargeValues;

	Session(Connection connection, Schema schema, boolean readCommitted, boolean behindPooler) {
		this.connection = connection;
		this.schema = schema;
		this.readCommitted = readCommitted;
		this.behindPooler = behindPooler;
	}

	/**
	 * Runs one statement that returns rows.
	 * @param reader gets the result before its first row
	 */
	<T extends @Nullable Object> T query(String sql, Reader<T> reader, @Nullable Object... parameters)
			throws SQLException {
		try (PreparedStatement statement = prepare(sql)) {
			execute(statement, parameters);
			try (ResultSet rows = statement.getResultSet()) {
				return reader.read(rows);
			}
		}
	}

	/**
	 * Runs one statement that always returns a row.
	 * @param reader gets the result at that row
	 */
	<T extends @Nullable Object> T queryRow(String sql, Reader<T> reader, @Nullable Object... parameters)
			throws SQLException {
		return query(sql, (rows) -> {
			if (!rows.next()) {
				throw new SQLException("No row came from: " + sql);
			}
			return reader.read(rows);
		}, parameters);
	}

	/** Runs one statement, and returns how many rows it changed. */
	long update(String sql, @Nullable Object... parameters) throws SQLException {
		try (PreparedStatement statement = prepare(sql)) {
			execute(statement, parameters);
			return statement.getLargeUpdateCount();
		}
	}

	/** Runs a command outside any transaction block, as {@code VACUUM} needs. */
	boolean command(String sql) throws SQLException {
		try (Statement statement = this.connection.createStatement()) {
			statement.setQueryTimeout(0);
			return statement.execute(this.schema.qualify(sql));
		}
	}

	@Override
	public Connection connection() {
		return this.connection;
	}

	@Override
	public void ping() throws SQLException {
		command("");
	}

	@Override
	public void verify() throws SQLException {
		query("SELECT 1", ResultSet::next);
	}

	@Override
	public boolean isOpen() throws SQLException {
		return !this.connection.unwrap(BaseConnection.class).isClosed();
	}

	@Override
	public boolean isIdle() throws SQLException {
		return this.connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.IDLE;
	}

	@Override
	public boolean isAnswer(SQLException failure) {
		return SqlErrors.isFromServer(failure);
	}

	boolean isBehindPooler() {
		return this.behindPooler;
	}

	/**
	 * Returns the comment that begins each query and update. It finds them on the server
	 * even behind a pooler, where a link has no process of its own.
	 */
	String tag() {
		return this.tag;
	}

	/** Returns scratch space that lives as long as the connection. */
	byte[] buffer() {
		if (this.buffer == null) {
			this.buffer = new byte[BUFFER_SIZE];
		}
		return this.buffer;
	}

	/**
	 * Keeps the server's process from giving back its memory after each large batch and
	 * faulting it in for the next, which takes a third of its time. glibc's allocator
	 * holds on to twice the largest block that it has freed.
	 */
	void expectLargeValues() throws SQLException {
		if (!this.expectsLargeValues) {
			query("SELECT pg_catalog.octet_length(pg_catalog.repeat(pg_catalog.repeat('x', 4096), 1024))",
					ResultSet::next);
			this.expectsLargeValues = true;
		}
	}

	private PreparedStatement prepare(String sql) throws SQLException {
		String text = (this.behindPooler ? PROBE : "") + this.tag + this.schema.qualify(sql);
		// The COMMIT travels with the statement, so no lock waits for this process.
		return this.connection
			.prepareStatement(this.readCommitted ? text : "BEGIN ISOLATION LEVEL READ COMMITTED; " + text + "; COMMIT");
	}

	private void execute(PreparedStatement statement, @Nullable Object[] parameters) throws SQLException {
		for (int i = 0; i < parameters.length; i++) {
			statement.setObject(i + 1, parameters[i]);
		}
		// A data source may have a default, and the call has its own deadline.
		statement.setQueryTimeout(0);
		statement.execute();
		SqlErrors.requireReplicated(statement.getWarnings());
		if (!this.readCommitted) {
			statement.getMoreResults();
		}
		if (this.behindPooler) {
			ResultSet probe = statement.getResultSet();
			probe.next();
			SqlErrors.requirePrimary(probe.getBoolean(1));
			statement.getMoreResults();
		}
	}

	/**
	 * Makes a value from a result.
	 *
	 * @param <T> the value
	 */
	@FunctionalInterface
	interface Reader<T extends @Nullable Object> {

		T read(ResultSet rows) throws SQLException;

	}

}
