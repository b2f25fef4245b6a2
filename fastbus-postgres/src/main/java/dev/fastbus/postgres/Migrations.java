package dev.fastbus.postgres;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

import dev.fastbus.jdbc.SchemaVersions;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.SchemaMode;
import org.flywaydb.core.api.MigrationVersion;

/**
 * Readies the schema, as its mode says.
 */
final class Migrations {

	static final String LOCATION = "dev/fastbus/postgres/migration";

	// Those of the scripts, so that a start with nothing to migrate scans no class path.
	static final List<MigrationVersion> VERSIONS = Stream
		.of("1", "2", "3", "4", "4.2", "4.3", "4.5", "4.6", "4.7", "4.8", "4.9", "4.10", "4.11", "4.20", "4.21", "4.22",
				"4.23")
		.map(MigrationVersion::fromVersion)
		.toList();

	private static final String HISTORY = "fastbus_schema_history";

	private static final int OLDEST_POSTGRES = 14;

	// The upper half of the advisory lock's key: "fbus".
	private static final int LOCK_CLASS = 0x66627573;

	private final Schema schema;

	private final SchemaVersions versions;

	Migrations(Schema schema) {
		this.schema = schema;
		this.versions = new SchemaVersions(schema.name(), VERSIONS);
	}

	void apply(SchemaMode mode, Session session) throws SQLException {
		int major = session.connection().getMetaData().getDatabaseMajorVersion();
		if (major < OLDEST_POSTGRES) {
			throw new DatabaseSetupException(
					"fastbus needs PostgreSQL " + OLDEST_POSTGRES + " or later, but found " + major + ".",
					"Upgrade the server, or point fastbus.datasource.url at a newer one.", null);
		}
		if (mode == SchemaMode.NONE) {
			return;
		}
		SortedSet<MigrationVersion> applied = appliedVersions(session);
		if (mode == SchemaMode.MIGRATE && this.versions.needsMigration(applied)) {
			requireNotTheRolesDefault(session);
			migrate(session.connection());
			applied = appliedVersions(session);
		}
		this.versions.requireUsable(applied);
	}

	private void requireNotTheRolesDefault(Session session) throws SQLException {
		if (session.queryRow("SELECT current_user = ? AND to_regnamespace(?) IS NULL", (row) -> row.getBoolean(1),
				this.schema.name(), this.schema.quoted())) {
			throw new DatabaseSetupException(
					"The schema " + this.schema.name() + " would have the name of the database role, so PostgreSQL "
							+ "would put the application's new tables in it.",
					"Choose another fastbus.schema.name.", null);
		}
	}

	private SortedSet<MigrationVersion> appliedVersions(Session session) throws SQLException {
		boolean exists = session.queryRow(
				"SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = ? AND tablename = ?)",
				(row) -> row.getBoolean(1), this.schema.name(), HISTORY);
		if (!exists) {
			return new TreeSet<>();
		}
		return session.query("SELECT version FROM ${schema}." + HISTORY + " WHERE success AND version IS NOT NULL",
				SchemaVersions::read);
	}

	/**
	 * Runs all of Flyway in one transaction. So instances that start together take turns,
	 * a failure leaves nothing behind, and the session settings that Flyway changes are
	 * put back before a pooler can hand the session to somebody else. After a failure the
	 * link is discarded, which rolls back.
	 */
	private void migrate(Connection connection) throws SQLException {
		connection.setAutoCommit(false);
		try (Statement statement = connection.createStatement();
				PreparedStatement restore = connection
					.prepareStatement("SELECT pg_catalog.set_config('role', ?, false), "
							+ "pg_catalog.set_config('search_path', ?, false)")) {
			statement.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
			statement.execute("SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '1min'");
			try (ResultSet row = statement.executeQuery(
					"SELECT current_setting('role'), " + "current_setting('search_path'), pg_advisory_xact_lock("
							+ LOCK_CLASS + ", " + this.schema.name().hashCode() + ")")) {
				row.next();
				restore.setString(1, row.getString(1));
				restore.setString(2, row.getString(2));
			}
			createSchema(statement);
			this.versions.migrate(onSavepoints(connection, statement),
					(flyway) -> flyway.schemas(this.schema.name())
						.table(HISTORY)
						.locations("classpath:" + LOCATION)
						.placeholders(Map.of("schema", this.schema.quoted())));
			restore.execute();
		}
		connection.commit();
		connection.setAutoCommit(true);
	}

	// Flyway would meet a missing privilege with ten seconds of retries.
	private void createSchema(Statement statement) throws SQLException {
		statement.execute(this.schema.qualify("""
				DO $$ BEGIN
				    IF to_regnamespace('${schema}') IS NULL THEN
				        CREATE SCHEMA ${schema};
				    ELSIF NOT has_schema_privilege(to_regnamespace('${schema}'), 'CREATE') THEN
				        RAISE insufficient_privilege USING MESSAGE = 'permission denied for schema ${schema}';
				    END IF;
				END $$"""));
	}

	/**
	 * Returns a view of a connection whose transactions are savepoints in the current
	 * one.
	 */
	private static Connection onSavepoints(Connection connection, Statement control) throws SQLException {
		control.execute("SAVEPOINT flyway");
		return (Connection) Proxy.newProxyInstance(Migrations.class.getClassLoader(),
				new Class<?>[] { Connection.class }, (proxy, method, arguments) -> {
					try {
						return switch (method.getName()) {
							case "commit" -> control.execute("RELEASE flyway; SAVEPOINT flyway");
							case "rollback" -> control.execute("ROLLBACK TO flyway");
							case "setAutoCommit" -> null;
							default -> method.invoke(connection, arguments);
						};
					}
					catch (InvocationTargetException ex) {
						throw ex.getTargetException();
					}
				});
	}

}
