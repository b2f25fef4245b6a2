package dev.fastbus.postgres;

import java.time.Duration;

import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;

/**
 * How to use a database.
 *
 * @param schema where the log is
 * @param schemaMode what start-up does about the schema
 * @param startupMode what start-up does when the database is away
 * @param startupTimeout how long start-up may take, or in the background each attempt
 * @param listenMode whether to use {@code LISTEN}
 */
public record PostgresSettings(Schema schema, SchemaMode schemaMode, StartupMode startupMode, Duration startupTimeout,
		ListenMode listenMode) {

	public static final PostgresSettings DEFAULTS = new PostgresSettings(new Schema("fastbus_log"), SchemaMode.MIGRATE,
			StartupMode.FAIL, Duration.ofMinutes(1), ListenMode.AUTO);

}
