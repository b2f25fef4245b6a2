package dev.fastbus.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;

import dev.fastbus.BusSetting;
import dev.fastbus.store.StoredLimits;

/**
 * The statements on the one row of the table {@code retention}.
 */
final class RetentionRow {

	private static final long ANY_AGE_MILLIS = Long.MAX_VALUE;

	private static final String UPDATE = """
			UPDATE ${schema}.retention
			SET max_age_ms = coalesce(?::bigint, previous.max_age_ms), max_bytes = coalesce(?::bigint, previous.max_bytes),
			    keep_unhandled = coalesce(?::boolean, previous.keep_unhandled)
			FROM (SELECT * FROM ${schema}.retention FOR UPDATE) previous
			WHERE retention.singleton RETURNING previous.*""";

	private RetentionRow() {
	}

	static StoredLimits read(Session session) throws SQLException {
		return session.queryRow("SELECT * FROM ${schema}.retention", RetentionRow::limits);
	}

	/** Returns the limits as they were before. */
	static StoredLimits update(Session session, StoredLimits limits) throws SQLException {
		Duration maxAge = limits.maxAge();
		return session.queryRow(UPDATE, RetentionRow::limits, (maxAge != null) ? toMillis(maxAge) : null,
				limits.maxBytes(), limits.keepUnhandled());
	}

	private static StoredLimits limits(ResultSet row) throws SQLException {
		Long millis = row.getObject("max_age_ms", Long.class);
		return new StoredLimits((millis != null) ? toAge(millis) : null, row.getObject("max_bytes", Long.class),
				row.getObject("keep_unhandled", Boolean.class));
	}

	private static long toMillis(Duration age) {
		return age.equals(BusSetting.ANY_AGE) ? ANY_AGE_MILLIS : age.toMillis();
	}

	private static Duration toAge(long millis) {
		return (millis == ANY_AGE_MILLIS) ? BusSetting.ANY_AGE : Duration.ofMillis(millis);
	}

}
