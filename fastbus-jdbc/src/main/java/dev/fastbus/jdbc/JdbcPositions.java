package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;

/**
 * Saves durable listeners' positions in the application's own transactions.
 */
public interface JdbcPositions {

	/**
	 * Does what {@link DurableStore#advance} does, and leaves the commit to the caller.
	 * @param connection a transaction's connection to the bus's database
	 * @param advance the change of position
	 * @return whether the lease and the old position still held
	 * @throws SQLException if the statement fails
	 */
	boolean advance(Connection connection, Advance advance) throws SQLException;

	/**
	 * Tries an advance on a connection that may lead anywhere. The caller then rolls
	 * back.
	 * @param connection any transaction's connection
	 * @param noChange an advance that stays where it is
	 * @return {@code false} if it is refused, or the connection cannot reach the
	 * positions
	 * @throws SQLException if a failure leaves that open
	 */
	boolean canAdvance(Connection connection, Advance noChange) throws SQLException;

	/**
	 * Says where the positions are, for log lines.
	 * @return words such as "the schema fastbus_log"
	 */
	String location();

}
