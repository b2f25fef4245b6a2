package dev.fastbus.jdbc;

import java.sql.SQLException;

import dev.fastbus.Position;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import org.jspecify.annotations.Nullable;

/**
 * A store's own part of start-up.
 *
 * @param <S> the database's sessions
 */
public interface SchemaSetup<S extends JdbcSession> {

	/**
	 * Names the database, for messages.
	 * @return a name such as "PostgreSQL"
	 */
	String product();

	/**
	 * Readies the schema.
	 * @param session one that is discarded afterwards
	 * @return the head of the log
	 * @throws SQLException if a statement fails
	 */
	Position prepare(S session) throws SQLException;

	/**
	 * Says what to do about a failure to start.
	 * @param failure that of connecting or of preparing
	 * @return {@code null} if there is only general advice
	 */
	@Nullable DatabaseSetupException explain(LogException failure);

}
