package dev.fastbus.mysql;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.JdbcDatabase;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The {@link JdbcDatabase} that holds a log in MySQL or MariaDB, with short ways to call
 * its procedures.
 *
 * @param jdbc the database
 * @param prefix what the names of the bus's tables and procedures begin with
 */
record MySqlDatabase(JdbcDatabase<Session> jdbc, String prefix) {

	<T extends @Nullable Object> T call(ConnectionPurpose purpose, Deadline deadline, String procedure,
			Results.Reader<T> reader, @Nullable Object... parameters) {
		return this.jdbc.call(purpose, deadline, (session) -> session.sql().call(procedure, reader, parameters));
	}

	/** Calls a procedure whose first parameter is how long it may wait for a lock. */
	<T extends @Nullable Object> T write(ConnectionPurpose purpose, Deadline deadline, String procedure,
			Results.Reader<T> reader, @Nullable Object... parameters) {
		return this.jdbc.call(purpose, deadline, (session) -> session.write(procedure, deadline, reader, parameters));
	}

	/**
	 * Runs a single statement, once the server has shown that it is still the primary.
	 */
	<T extends @Nullable Object> T run(ConnectionPurpose purpose, Deadline deadline, String sql,
			Results.Reader<T> reader, @Nullable Object... parameters) {
		return this.jdbc.call(purpose, deadline, (session) -> {
			session.verify();
			return session.sql().run(sql, reader, parameters);
		});
	}

}
