package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;

import dev.fastbus.Position;
import dev.fastbus.jdbc.JdbcPositions;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Progress;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The positions of {@link MySqlDurableStore}, on the application's connections.
 *
 * @param prefix what the names of the bus's tables and procedures begin with
 */
record MySqlPositions(String prefix) implements JdbcPositions {

	private static final Logger logger = LoggerFactory.getLogger(MySqlPositions.class);

	@Override
	public boolean advance(Connection connection, Progress progress) throws SQLException {
		Lease lease = progress.advances().get(0).lease();
		Position letter = progress.retried();
		return new Sql(connection, this.prefix, Long.MAX_VALUE)
			.call("advance_with_call", MySqlDurableStore::moved, lease.name(), lease.duration(),
					MySqlDurableStore.json(progress.advances()), (letter != null) ? letter.sequence() : null,
					(letter != null) ? letter.batchId() : null)
			.size() == progress.advances().size();
	}

	@Override
	public boolean canAdvance(Connection connection, Progress noChange) throws SQLException {
		try {
			return Set.of("MySQL", "MariaDB").contains(connection.getMetaData().getDatabaseProductName())
					&& advance(connection, noChange);
		}
		catch (SQLException ex) {
			if (SqlErrors.DENIED.contains(ex.getErrorCode())) {
				logger
					.warn("For exactly-once writes in durable listeners, grant the application's user SELECT, UPDATE, "
							+ "DELETE and EXECUTE on the tables and procedures {}_*", this.prefix);
			}
			else if (!SqlErrors.MISSING.contains(ex.getErrorCode())) {
				throw ex;
			}
			return false;
		}
	}

	@Override
	public String location() {
		return "the tables " + this.prefix + "_*";
	}

}
