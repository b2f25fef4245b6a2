package dev.fastbus.mysql;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.MySqlTestDatabase;

/**
 * Stores for tests. Migrating is slow, so databases are emptied and used again.
 */
final class TestStores {

	private static final Map<String, MySqlTestDatabase> MIGRATED = new HashMap<>();

	private TestStores() {
	}

	static MySqlStore start(MySqlStore.Builder builder) {
		MySqlStore store = builder.build();
		store.start((event) -> {
		});
		return store;
	}

	static MySqlStore start(String url) {
		return start(MySqlStore.at(url, "root", null));
	}

	static MySqlTestDatabase emptyLog() {
		return emptyLog(0, "utf8mb4");
	}

	/**
	 * Returns a database of the shared server with a new log, the same for the same
	 * arguments.
	 */
	static MySqlTestDatabase emptyLog(int number, String characterSet) {
		MySqlTestDatabase database = MIGRATED.computeIfAbsent(number + characterSet, (key) -> {
			MySqlTestDatabase created = MySqlServer.shared().createDatabase();
			created.execute("ALTER DATABASE CHARACTER SET " + characterSet);
			start(created.url()).close();
			return created;
		});
		database.execute(Stream
			.concat(MySqlSetup.TABLES.stream().map((table) -> "DELETE FROM fastbus_log_" + table), firstRows())
			.toArray(String[]::new));
		return database;
	}

	private static Stream<String> firstRows() {
		try {
			return Pattern.compile("INSERT IGNORE [^;]*")
				.matcher(Files.readString(Path.of("src/main/resources", MySqlSetup.LOCATION, "V1__log.sql")))
				.results()
				.map((insert) -> insert.group().replace("${prefix}", "fastbus_log"));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

}
