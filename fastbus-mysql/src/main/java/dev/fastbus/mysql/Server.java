package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

import dev.fastbus.store.DatabaseSetupException;
import org.jspecify.annotations.Nullable;

/**
 * What a server says of itself, and whether a bus can keep its promises there.
 *
 * @param variables some of its global variables, by name
 */
record Server(Map<String, String> variables) {

	private static final String VARIABLES = """
			SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'read_only', 'innodb_read_only', 'log_bin',
			    'binlog_format', 'wsrep_on', 'group_replication_group_name', 'group_replication_single_primary_mode')""";

	// URLs differ for one server, and containers share host names. The upper part of a
	// short UUID holds the second at which the server started.
	private static final String IDENTITY = "SELECT CAST(CONCAT_WS('/', @@hostname, @@port, HEX(@@datadir), "
			+ "UUID_SHORT() >> 24, HEX(DATABASE())) AS BINARY) AS identity";

	private static final Pattern VERSION = Pattern.compile("(?:5\\.5\\.5-)?(\\d+)\\.(\\d+).*");

	static Server at(Connection connection) throws SQLException {
		Map<String, String> variables = new HashMap<>();
		try (Statement statement = connection.createStatement()) {
			// A limit on rows would hide some here, and in every later answer.
			statement.setMaxRows(0);
			statement.execute("SET SESSION sql_select_limit = 18446744073709551615");
			try (ResultSet rows = statement.executeQuery(VARIABLES)) {
				while (rows.next()) {
					variables.put(rows.getString(1), Objects.toString(rows.getString(2), ""));
				}
			}
		}
		return new Server(variables);
	}

	/** Identifies a connection's database, until its server restarts. */
	static String identity(Sql sql) throws SQLException {
		return sql.run(IDENTITY, (results) -> results.row().text("identity"));
	}

	static DatabaseSetupException notMySql(String found, @Nullable Throwable cause) {
		return new DatabaseSetupException(
				"The mysql store needs MySQL or MariaDB, but its data source is " + found + ".",
				"Point fastbus.datasource.url or spring.datasource.url at one of them, or change fastbus.store.",
				cause);
	}

	boolean isMariaDb() {
		return get("version").contains("MariaDB");
	}

	void requirePrimary() throws SQLException {
		if (isOn("read_only") || isOn("innodb_read_only")) {
			throw new SQLException("the server is read-only, as a replica is; connect fastbus to the primary, "
					+ "or list every host in its URL", SqlErrors.REPLICA);
		}
	}

	void requireSupported() {
		requireVersion();
		if (isOn("wsrep_on")) {
			throw severalPrimaries("a node of a Galera cluster", "");
		}
		if (!get("group_replication_group_name").isEmpty() && !isOn("group_replication_single_primary_mode")) {
			throw severalPrimaries("in a replication group with several primaries",
					"Switch the group to single-primary mode. Or: ");
		}
		if (isOn("log_bin") && get("binlog_format").equals("STATEMENT")) {
			throw new DatabaseSetupException(
					"The server has binlog_format=STATEMENT, which cannot record what fastbus writes.",
					"Set binlog_format to ROW or MIXED.", null);
		}
	}

	private void requireVersion() {
		int major = isMariaDb() ? 10 : 8;
		int minor = isMariaDb() ? 11 : 4;
		Matcher found = VERSION.matcher(get("version"));
		if (!found.matches()
				|| Arrays.compare(new int[] { Integer.parseInt(found.group(1)), Integer.parseInt(found.group(2)) },
						new int[] { major, minor }) < 0) {
			throw new DatabaseSetupException(
					"fastbus needs " + (isMariaDb() ? "MariaDB " : "MySQL ") + major + "." + minor
							+ " or later, but found " + get("version") + ".",
					"Upgrade the server, or point fastbus.datasource.url at a newer one.", null);
		}
	}

	private static DatabaseSetupException severalPrimaries(String what, String remedy) {
		return new DatabaseSetupException(
				"The server is " + what + ", where a lock holds on one node only, so fastbus could not keep one order.",
				remedy + "Point fastbus.datasource.url at a database with a single primary.", null);
	}

	private boolean isOn(String name) {
		return !Set.of("", "OFF").contains(get(name));
	}

	private String get(String name) {
		return this.variables.getOrDefault(name, "");
	}

}
