package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Counts the server's work in a way that doesn't depend on speed.
 */
final class Pages {

	private static final Pattern SHARED = Pattern.compile("\"Shared (?:Hit|Read) Blocks\": (\\d+)");

	private Pages() {
	}

	/** Runs a query, and returns how many pages it touched. */
	static long touchedBy(Connection connection, String query) throws SQLException {
		try (Statement statement = connection.createStatement();
				ResultSet plan = statement.executeQuery("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) " + query)) {
			plan.next();
			Matcher blocks = SHARED.matcher(plan.getString(1));
			return blocks.results().limit(2).mapToLong((match) -> Long.parseLong(match.group(1))).sum();
		}
	}

}
