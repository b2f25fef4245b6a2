package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

import dev.fastbus.store.DurableStore.Progress;

/**
 * Saves durable listeners' positions in the application's own transactions.
 */
public interface JdbcPositions {

	/**
	 * Saves progress, and leaves the commit to the caller.
	 * @param connection a transaction's connection to the bus's database
	 * @param progress what to save
	 * @return whether all of it was saved; if not, the caller must roll back
	 * @throws SQLException if the statement fails
	 */
	boolean advance(Connection connection, Progress progress) throws SQLException;

	/**
	 * Tries an advance on a connection that may lead anywhere. The caller then rolls
	 * back.
	 * @param connection any transaction's connection
	 * @param noChange progress that stays where it is
	 * @return {@code false} if it is refused, or the connection cannot reach the
	 * positions
	 * @throws SQLException if a failure leaves that open
	 */
	boolean canAdvance(Connection connection, Progress noChange) throws SQLException;

	/**
	 * Says where the positions are, for log lines.
	 * @return words such as "the schema fastbus_log"
	 */
	String location();

}
