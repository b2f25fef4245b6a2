package dev.fastbus.postgres;

import java.sql.SQLException;
import java.util.Objects;

import dev.fastbus.Position;
import dev.fastbus.jdbc.SchemaSetup;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import org.jspecify.annotations.Nullable;

/**
 * Readies a schema in PostgreSQL.
 *
 * @param settings which schema, and what may be done about it
 */
record PostgresSetup(PostgresSettings settings) implements SchemaSetup<Session> {

	@Override
	public String product() {
		return "PostgreSQL";
	}

	@Override
	public Position prepare(Session session) throws SQLException {
		new Migrations(this.settings.schema()).apply(this.settings.schemaMode(), session);
		requireExecute(session);
		return Reads.range(session).head();
	}

	@Override
	public @Nullable DatabaseSetupException explain(LogException failure) {
		String schema = this.settings.schema().name();
		String cause = " (" + failure.getMessage() + ").";
		return switch (String.valueOf(SqlErrors.sqlState(failure))) {
			case "42501" -> new DatabaseSetupException(
					"fastbus's database role lacks a privilege for the schema " + schema + cause,
					"To migrate, the role needs CREATE on the database, or to own the schema. To run, it needs USAGE "
							+ "on the schema, SELECT, INSERT, UPDATE and DELETE on its tables, and EXECUTE on its functions.",
					failure);
			case "3F000", "42P01", "42883" ->
				new DatabaseSetupException("The schema " + schema + " is missing or incomplete" + cause,
						"Start once with fastbus.schema.mode=migrate, or correct fastbus.schema.name.", failure);
			default -> null;
		};
	}

	// Otherwise the first write would be the one to find out.
	private void requireExecute(Session session) throws SQLException {
		String function = session.queryRow("""
				SELECT min(proname::text) FROM pg_catalog.pg_proc
				WHERE pronamespace = pg_catalog.to_regnamespace(?) AND NOT prosecdef
				    AND prorettype <> 'pg_catalog.trigger'::regtype
				    AND NOT pg_catalog.has_function_privilege(oid, 'EXECUTE')""",
				(row) -> Objects.toString(row.getString(1), ""), this.settings.schema().quoted());
		if (!function.isEmpty()) {
			String schema = this.settings.schema().name();
			throw new DatabaseSetupException(
					"fastbus's database role may not call the function " + schema + "." + function + ".",
					"Run GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA " + schema + " TO the role.", null);
		}
	}

}
