package dev.fastbus.mysql;

import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

import dev.fastbus.Position;
import dev.fastbus.jdbc.SchemaSetup;
import dev.fastbus.jdbc.SchemaVersions;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.SchemaMode;
import org.flywaydb.core.api.MigrationVersion;
import org.jspecify.annotations.Nullable;

/**
 * Readies a bus's tables and procedures. DDL commits by itself, so a migration can end
 * halfway, and every script is written to be run again.
 *
 * @param prefix what their names begin with
 * @param mode what may be done about them
 */
record MySqlSetup(String prefix, SchemaMode mode) implements SchemaSetup<Session> {

	static final String LOCATION = "dev/fastbus/mysql/migration";

	// Those of the scripts, so that a start with nothing to migrate scans no class path.
	static final List<MigrationVersion> VERSIONS = Stream.of("1", "2", "3", "4", "4.1")
		.map(MigrationVersion::fromVersion)
		.toList();

	static final List<String> TABLES = List.of("bus", "floor", "batch", "writer", "key", "retention", "staged",
			"receipt", "refused_message", "listener", "partition", "lease", "letter", "member");

	private static final String HISTORY = "schema_history";

	// A lock's name has at most 64 characters, and is the whole server's.
	private static final String LOCK = "CONCAT('fastbus ', CRC32(DATABASE()), ' ${prefix}')";

	@Override
	public String product() {
		return "MySQL or MariaDB";
	}

	@Override
	public Position prepare(Session session) throws SQLException {
		Sql sql = session.sql();
		if (this.mode != SchemaMode.NONE) {
			SchemaVersions versions = new SchemaVersions(this.prefix, VERSIONS);
			SortedSet<MigrationVersion> applied = appliedVersions(sql);
			if (this.mode == SchemaMode.MIGRATE && versions.needsMigration(applied)) {
				migrate(sql, versions);
				applied = appliedVersions(sql);
			}
			versions.requireUsable(applied);
		}
		// Otherwise the first write would be the one to find out.
		sql.call("check_privileges", Results.IGNORED);
		return Reads.range(sql).head();
	}

	@Override
	public @Nullable DatabaseSetupException explain(LogException failure) {
		String cause = " (" + failure.getMessage() + ").";
		int code = SqlErrors.code(failure);
		if (SqlErrors.DENIED.contains(code)) {
			return new DatabaseSetupException("fastbus's database user lacks a privilege" + cause,
					"To run, the user needs SELECT, INSERT, UPDATE, DELETE and EXECUTE on the tables and procedures "
							+ this.prefix
							+ "_*. To migrate, it also needs CREATE, INDEX, CREATE ROUTINE and ALTER ROUTINE on the database.",
					failure);
		}
		if (SqlErrors.MISSING.contains(code) && code != 1049) {
			return new DatabaseSetupException(
					"The tables and procedures " + this.prefix + "_* are missing or incomplete" + cause,
					"Start once with fastbus.schema.mode=migrate, or correct fastbus.schema.name. If they come from a "
							+ "dump made without --routines, first delete the rows of " + this.prefix + "_" + HISTORY
							+ ".",
					failure);
		}
		return null;
	}

	private SortedSet<MigrationVersion> appliedVersions(Sql sql) throws SQLException {
		if (!tables(sql).contains(HISTORY)) {
			return new TreeSet<>();
		}
		return sql.run("SELECT version FROM ${prefix}_" + HISTORY + " WHERE success AND version <> '0'",
				(results) -> new TreeSet<>(
						results.list((row) -> MigrationVersion.fromVersion(row.rows().getString("version")))));
	}

	/** Lists the tables that have the prefix, without it. */
	private List<String> tables(Sql sql) throws SQLException {
		return sql
			.run("SELECT CAST(table_name AS BINARY) AS name FROM information_schema.tables "
					+ "WHERE table_schema = DATABASE() AND table_name LIKE '${prefix}%'",
					(results) -> results.list((row) -> row.text("name")))
			.stream()
			.filter((name) -> name.startsWith(this.prefix + "_"))
			.map((name) -> name.substring(this.prefix.length() + 1))
			.toList();
	}

	// The session is discarded afterwards, which frees the lock and ends its settings.
	private void migrate(Sql sql, SchemaVersions versions) throws SQLException {
		// An instance that falls silent must not keep the lock for hours.
		sql.command("SET SESSION wait_timeout = 60");
		if (!sql.run("SELECT GET_LOCK(" + LOCK + ", 3600) AS locked", (results) -> results.row().flag("locked"))) {
			throw new SQLException("another instance is still migrating");
		}
		List<String> tables = tables(sql);
		if (tables.contains(HISTORY)) {
			sql.command("DELETE FROM ${prefix}_" + HISTORY + " WHERE NOT success");
		}
		else {
			requireNoneOfOurs(tables);
			// Flyway would meet a missing privilege with ten seconds of retries.
			sql.command("PREPARE may_create FROM 'CREATE TABLE ${prefix}_" + HISTORY + " (id INT)'");
		}
		// The database is the application's, and need not be empty.
		versions.migrate(sql.connection(),
				(flyway) -> flyway.table(this.prefix + "_" + HISTORY)
					.baselineOnMigrate(true)
					.baselineVersion("0")
					.locations("classpath:" + LOCATION)
					.placeholders(Map.of("prefix", this.prefix)));
	}

	// The scripts would take an application's table for their own.
	private void requireNoneOfOurs(List<String> tables) {
		for (String table : tables) {
			if (TABLES.contains(table)) {
				throw new DatabaseSetupException(
						"The table " + this.prefix + "_" + table + " exists, and fastbus has no record of creating it.",
						"Choose another fastbus.schema.name. If you apply the scripts yourself, set fastbus.schema.mode=none.",
						null);
			}
		}
	}

}
