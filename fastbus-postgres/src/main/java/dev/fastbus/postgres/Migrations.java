package dev.fastbus.postgres;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.SchemaMode;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.MigrationVersion;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * Checks the schema's version and migrates it, with a private Flyway that shares nothing
 * with the application's own.
 */
final class Migrations {

	static final String LOCATION = "dev/fastbus/postgres/migration";

	// Those of the scripts, so that a start with nothing to migrate scans no class path.
	static final List<MigrationVersion> VERSIONS = Stream
		.of("1", "2", "3", "4", "4.2", "4.3", "4.5", "4.6", "4.7", "4.8", "4.9", "4.10", "4.11", "4.20", "4.21")
		.map(MigrationVersion::fromVersion)
		.toList();

	private static final String HISTORY = "fastbus_schema_history";

	private static final int OLDEST_POSTGRES = 14;

	// The upper half of the advisory lock's key: "fbus".
	private static final int LOCK_CLASS = 0x66627573;

	private static final String IF_SELF_APPLIED = "If you apply the scripts yourself, set fastbus.schema.mode=none.";

	private final Schema schema;

	private final SortedSet<MigrationVersion> known = new TreeSet<>(VERSIONS);

	Migrations(Schema schema) {
		this.schema = schema;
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
		if (mode == SchemaMode.MIGRATE && !applied.containsAll(this.known) && !isNewer(applied)) {
			requireNotTheRolesDefault(session);
			migrate(session.connection());
			applied = appliedVersions(session);
		}
		if (isNewer(applied)) {
			throw new DatabaseSetupException(
					"The schema " + this.schema.name() + " is at version " + applied.last()
							+ ", which is newer than this fastbus knows (" + this.known.last() + ").",
					"Upgrade fastbus in this application, or give it another fastbus.schema.name.", null);
		}
		if (!applied.containsAll(this.known)) {
			throw new DatabaseSetupException(
					"The schema " + this.schema.name()
							+ (applied.isEmpty() ? " is missing or has no history" : " is at version " + applied.last())
							+ ", and this fastbus needs version " + this.known.last() + ".",
					"Start once with fastbus.schema.mode=migrate as a role that may create it, "
							+ "or correct fastbus.schema.name. " + IF_SELF_APPLIED,
					null);
		}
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

	private boolean isNewer(SortedSet<MigrationVersion> applied) {
		// A later minor version only adds, so that a rolling deploy can be rolled back.
		return !applied.isEmpty() && applied.last().getMajor().compareTo(this.known.last().getMajor()) > 0;
	}

	private SortedSet<MigrationVersion> appliedVersions(Session session) throws SQLException {
		SortedSet<MigrationVersion> versions = new TreeSet<>();
		boolean exists = session.queryRow(
				"SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = ? AND tablename = ?)",
				(row) -> row.getBoolean(1), this.schema.name(), HISTORY);
		if (!exists) {
			return versions;
		}
		return session.query("SELECT version FROM ${schema}." + HISTORY + " WHERE success AND version IS NOT NULL",
				(rows) -> {
					while (rows.next()) {
						versions.add(MigrationVersion.fromVersion(rows.getString(1)));
					}
					return versions;
				});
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
			runFlyway(onSavepoints(connection, statement));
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

	private void runFlyway(Connection connection) throws SQLException {
		try {
			Flyway.configure(new WithoutCallbacks())
				.dataSource(new OneConnection(connection))
				.schemas(this.schema.name())
				.table(HISTORY)
				.locations("classpath:" + LOCATION)
				.placeholders(Map.of("schema", this.schema.quoted()))
				.skipDefaultCallbacks(true)
				.load()
				.migrate();
		}
		catch (FlywayException ex) {
			for (Throwable cause = ex; cause != null; cause = cause.getCause()) {
				if (cause instanceof SQLException sql) {
					throw sql;
				}
			}
			throw new DatabaseSetupException(
					"The schema " + this.schema.name() + " cannot be migrated: " + ex.getMessage(),
					"Set fastbus.schema.name to a schema that only fastbus uses. " + IF_SELF_APPLIED, ex);
		}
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
							case "setAutoCommit", "close" -> null;
							default -> method.invoke(connection, arguments);
						};
					}
					catch (InvocationTargetException ex) {
						throw ex.getTargetException();
					}
				});
	}

	/**
	 * Lends Flyway the connection of the migration's transaction.
	 */
	@SuppressWarnings("serial")
	private static final class OneConnection extends PGSimpleDataSource {

		private final Connection connection;

		OneConnection(Connection connection) {
			this.connection = connection;
		}

		@Override
		public Connection getConnection() {
			return this.connection;
		}

	}

	/**
	 * Hides the application's callbacks, which Flyway loads from this package even when
	 * told to skip the default ones.
	 */
	private static final class WithoutCallbacks extends ClassLoader {

		WithoutCallbacks() {
			super(Migrations.class.getClassLoader());
		}

		@Override
		public Enumeration<URL> getResources(String name) throws IOException {
			return name.startsWith("db/callback") ? Collections.emptyEnumeration() : super.getResources(name);
		}

	}

}
