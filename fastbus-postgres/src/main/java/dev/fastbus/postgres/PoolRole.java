package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives fastbus's connections the role that a pool's initial SQL gives the application's,
 * and nothing else of that SQL.
 */
final class PoolRole {

	private static final Logger logger = LoggerFactory.getLogger(PoolRole.class);

	// Whoever owns the log keeps it. Before there is one, the role is taken if it may
	// create it. Catalogs are read directly, because looking up a name needs a privilege.
	private static final String TAKE_IF_FIT = """
			SELECT pg_catalog.set_config('role', r.name, false)
			FROM (SELECT ?::name AS name) r
			LEFT JOIN pg_catalog.pg_namespace n ON n.nspname = ?::name
			LEFT JOIN pg_catalog.pg_class log ON log.relnamespace = n.oid AND log.relname = 'batch'
			WHERE r.name <> current_user AND CASE
			    WHEN n.oid IS NULL THEN pg_catalog.has_database_privilege(r.name, pg_catalog.current_database(), 'CREATE')
			    WHEN log.oid IS NULL THEN pg_catalog.has_schema_privilege(r.name, n.oid, 'CREATE')
			    WHEN pg_catalog.pg_get_userbyid(log.relowner) = current_user THEN false
			    WHEN pg_catalog.pg_has_role(r.name, log.relowner, 'USAGE') THEN true
			    ELSE NOT pg_catalog.has_table_privilege(log.oid, 'INSERT')
			END""";

	private PoolRole() {
	}

	static void take(Connection connection, List<String> initSql, Schema schema) throws SQLException {
		String role = initSql.isEmpty() ? null : roleAfter(connection, initSql);
		if (role != null) {
			try (PreparedStatement statement = connection.prepareStatement(TAKE_IF_FIT)) {
				statement.setString(1, role);
				statement.setString(2, schema.name());
				statement.execute();
			}
		}
	}

	// Running it finds the role however it is set, and the rollback undoes the rest.
	private static @Nullable String roleAfter(Connection connection, List<String> initSql) throws SQLException {
		connection.setAutoCommit(false);
		String role = null;
		try (Statement statement = connection.createStatement()) {
			for (String sql : initSql) {
				statement.execute(sql);
			}
			try (ResultSet row = statement.executeQuery("SELECT current_user")) {
				role = row.next() ? row.getString(1) : null;
			}
		}
		catch (SQLException ex) {
			// It may be written for another database, but a passing failure must not
			// decide who owns the schema.
			if (connection.isClosed() || mayPass(ex)) {
				throw ex;
			}
			logger.debug("The pool's initial SQL failed ({}), so fastbus keeps its login's role", ex.getSQLState());
		}
		connection.rollback();
		connection.setAutoCommit(true);
		return role;
	}

	// Class 25 is what a statement gets that can't run in a transaction.
	private static boolean mayPass(SQLException failure) {
		String state = failure.getSQLState();
		return SqlErrors.classify(state, SqlErrors.Phase.SENT).isRetryable() && !String.valueOf(state).startsWith("25");
	}

}
