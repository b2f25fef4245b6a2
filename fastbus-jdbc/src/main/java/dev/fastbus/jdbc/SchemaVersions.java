package dev.fastbus.jdbc;

import java.io.IOException;
import java.io.PrintWriter;
import java.net.URL;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;

import javax.sql.DataSource;

import dev.fastbus.store.DatabaseSetupException;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.flywaydb.core.api.MigrationVersion;
import org.flywaydb.core.api.configuration.FluentConfiguration;
import org.jspecify.annotations.Nullable;

/**
 * Checks a schema's version and migrates it, with a private Flyway that shares nothing
 * with the application's own.
 */
public final class SchemaVersions {

	private static final String IF_SELF_APPLIED = "If you apply the scripts yourself, set fastbus.schema.mode=none.";

	private final String schema;

	private final SortedSet<MigrationVersion> known;

	/**
	 * Creates an instance.
	 * @param schema the schema's name
	 * @param known the versions of the scripts
	 */
	public SchemaVersions(String schema, List<MigrationVersion> known) {
		this.schema = schema;
		this.known = new TreeSet<>(known);
	}

	/** Reads the first column of the rows of a history table. */
	public static SortedSet<MigrationVersion> read(ResultSet rows) throws SQLException {
		SortedSet<MigrationVersion> versions = new TreeSet<>();
		while (rows.next()) {
			versions.add(MigrationVersion.fromVersion(rows.getString(1)));
		}
		return versions;
	}

	public boolean needsMigration(SortedSet<MigrationVersion> applied) {
		return !applied.containsAll(this.known) && !isNewer(applied);
	}

	/** Fails unless this version of fastbus can use the schema. */
	public void requireUsable(SortedSet<MigrationVersion> applied) {
		if (isNewer(applied)) {
			throw new DatabaseSetupException(
					"The schema " + this.schema + " is at version " + applied.last()
							+ ", which is newer than this fastbus knows (" + this.known.last() + ").",
					"Upgrade fastbus in this application, or give it another fastbus.schema.name.", null);
		}
		if (!applied.containsAll(this.known)) {
			throw new DatabaseSetupException(
					"The schema " + this.schema
							+ (applied.isEmpty() ? " is missing or has no history" : " is at version " + applied.last())
							+ ", and this fastbus needs version " + this.known.last() + ".",
					"Start once with fastbus.schema.mode=migrate as a role that may create it, "
							+ "or correct fastbus.schema.name. " + IF_SELF_APPLIED,
					null);
		}
	}

	private boolean isNewer(SortedSet<MigrationVersion> applied) {
		// A later minor version only adds, so that a rolling deploy can be rolled back.
		return !applied.isEmpty() && applied.last().getMajor().compareTo(this.known.last().getMajor()) > 0;
	}

	/**
	 * Runs Flyway.
	 * @param connection the one connection that it gets, and leaves open
	 * @param settings says where the scripts and their history are
	 * @throws SQLException if a statement fails
	 */
	public void migrate(Connection connection, UnaryOperator<FluentConfiguration> settings) throws SQLException {
		try {
			settings.apply(Flyway.configure(new WithoutCallbacks(settings.getClass().getClassLoader())))
				.dataSource(new OneConnection(BorrowingConnectionSource.withClose(connection, () -> {
				})))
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
			throw new DatabaseSetupException("The schema " + this.schema + " cannot be migrated: " + ex.getMessage(),
					"Set fastbus.schema.name to a schema that only fastbus uses. " + IF_SELF_APPLIED, ex);
		}
	}

	private record OneConnection(Connection connection) implements DataSource {

		@Override
		public Connection getConnection() {
			return this.connection;
		}

		@Override
		public Connection getConnection(String username, String password) {
			return this.connection;
		}

		@Override
		public @Nullable PrintWriter getLogWriter() {
			return null;
		}

		@Override
		public void setLogWriter(PrintWriter out) {
		}

		@Override
		public int getLoginTimeout() {
			return 0;
		}

		@Override
		public void setLoginTimeout(int seconds) {
		}

		@Override
		public Logger getParentLogger() throws SQLFeatureNotSupportedException {
			throw new SQLFeatureNotSupportedException();
		}

		@Override
		public <T> T unwrap(Class<T> type) throws SQLException {
			throw new SQLFeatureNotSupportedException();
		}

		@Override
		public boolean isWrapperFor(Class<?> type) {
			return false;
		}

	}

	/**
	 * Hides the application's callbacks, which Flyway loads from this package even when
	 * told to skip the default ones.
	 */
	private static final class WithoutCallbacks extends ClassLoader {

		WithoutCallbacks(ClassLoader scripts) {
			super(scripts);
		}

		@Override
		public Enumeration<URL> getResources(String name) throws IOException {
			return name.startsWith("db/callback") ? Collections.emptyEnumeration() : super.getResources(name);
		}

	}

}
