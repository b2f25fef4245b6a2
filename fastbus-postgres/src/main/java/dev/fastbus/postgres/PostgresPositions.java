package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;

import dev.fastbus.jdbc.JdbcPositions;
import dev.fastbus.store.DurableStore.Progress;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The positions of {@link PostgresDurableStore}, on the application's connections.
 */
final class PostgresPositions implements JdbcPositions {

	private static final Logger logger = LoggerFactory.getLogger(PostgresPositions.class);

	// No such schema, function or table.
	private static final Set<String> ELSEWHERE = Set.of("3F000", "42883", "42P01");

	private static final String NO_PRIVILEGE = "42501";

	private final Schema schema;

	private final PositionRows rows;

	PostgresPositions(Schema schema, PositionRows rows) {
		this.schema = schema;
		this.rows = rows;
	}

	@Override
	public boolean advance(Connection connection, Progress progress) throws SQLException {
		try (PreparedStatement statement = connection.prepareStatement(this.schema.qualify(PositionRows.ADVANCE))) {
			Object[] parameters = this.rows.parameters(progress);
			for (int i = 0; i < parameters.length; i++) {
				statement.setObject(i + 1, parameters[i]);
			}
			try (ResultSet row = statement.executeQuery()) {
				return row.next() && this.rows.advanced(progress, row).size() == progress.advances().size();
			}
		}
	}

	@Override
	public boolean canAdvance(Connection connection, Progress noChange) throws SQLException {
		try {
			return "PostgreSQL".equals(connection.getMetaData().getDatabaseProductName())
					&& advance(connection, noChange);
		}
		catch (SQLException ex) {
			String state = Objects.toString(ex.getSQLState(), "");
			if (state.equals(NO_PRIVILEGE)) {
				logger.warn("For exactly-once writes in durable listeners, grant the application's role USAGE on the "
						+ "schema {} and SELECT and UPDATE on its table durable_listener", this.schema.name());
			}
			else if (!ELSEWHERE.contains(state)) {
				throw ex;
			}
			return false;
		}
	}

	@Override
	public String location() {
		return "the schema " + this.schema.name();
	}

}
