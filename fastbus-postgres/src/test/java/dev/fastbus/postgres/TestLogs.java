package dev.fastbus.postgres;

import java.util.Properties;

import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;

/**
 * Opens a {@link PostgresDatabase} for a test, without Spring. The caller closes it.
 */
public final class TestLogs {

	private TestLogs() {
	}

	/**
	 * Creates a database with an empty log of its own, much sooner than migrating would.
	 */
	public static TestDatabase migrated(PostgresServer server) {
		TestDatabase database = server.createDatabase("migrated", (template) -> open(template).close());
		database.execute("UPDATE fastbus_log.identity SET id = DEFAULT; "
				+ "UPDATE fastbus_log.floor SET batch_id = uuid_hash_extended(gen_random_uuid(), 0), created_at = now()");
		return database;
	}

	public static PostgresDatabase open(TestDatabase database) {
		return open(database, database.url());
	}

	/** Connects through another URL, such as a proxy's. */
	public static PostgresDatabase open(TestDatabase database, String url) {
		return open(source(url, database.username(), database.password()), PostgresSettings.DEFAULTS);
	}

	public static PostgresDatabase open(ConnectionSource source, PostgresSettings settings) {
		PostgresDatabase opened = new PostgresDatabase(source, settings, (event) -> {
		});
		opened.start();
		return opened;
	}

	public static ConnectionSource source(String url, String username, String password) {
		Properties properties = new Properties();
		properties.setProperty("user", username);
		properties.setProperty("password", password);
		return PostgresSources.driver(() -> url, () -> properties);
	}

}
