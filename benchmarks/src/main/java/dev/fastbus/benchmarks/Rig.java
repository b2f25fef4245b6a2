package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.Locale;

import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;

/**
 * The server that every contender uses, and the length of a run.
 */
final class Rig implements AutoCloseable {

	private final PostgresServer server;

	private final int rounds;

	private final Duration length;

	Rig(int rounds, Duration length) {
		this(rounds, length, "128MB");
	}

	Rig(int rounds, Duration length, String sharedBuffers) {
		this.server = PostgresServer.builder().durable(true).setting("shared_buffers", sharedBuffers).start();
		this.rounds = rounds;
		this.length = length;
	}

	/**
	 * Creates a database with an empty log, which is quicker to copy than to migrate.
	 */
	TestDatabase createDatabase() {
		return this.server.createDatabase("migrated", (template) -> new Instance(template).close());
	}

	int rounds() {
		return this.rounds;
	}

	Duration length() {
		return this.length;
	}

	/**
	 * Runs a measurement on a new database. Dropping it forces a checkpoint, so that no
	 * contender pays for the dirty pages of the one before.
	 */
	<T> T onNewDatabase(Measurement<T> measurement) throws Exception {
		try (TestDatabase database = createDatabase()) {
			return measurement.run(database, this.length);
		}
	}

	String describe() {
		try (TestDatabase database = createDatabase()) {
			return String.format(Locale.ROOT, "%d cores, Java %s, %d MB heap, %d rounds of %d ms. PostgreSQL: %s%n",
					Runtime.getRuntime().availableProcessors(), Runtime.version(),
					Runtime.getRuntime().maxMemory() >> 20, this.rounds, this.length.toMillis(),
					database.queryStrings("""
							SELECT name || '=' || current_setting(name) FROM pg_settings
							WHERE name IN ('server_version', 'fsync', 'synchronous_commit', 'full_page_writes',
							               'shared_buffers', 'max_wal_size', 'wal_level')
							UNION ALL SELECT 'lz4=' || ('lz4' = ANY (enumvals)) FROM pg_settings
							WHERE name = 'default_toast_compression'"""));
		}
	}

	@Override
	public void close() {
		this.server.close();
	}

	interface Measurement<T> {

		T run(TestDatabase database, Duration length) throws Exception;

	}

}
