package dev.fastbus.mysql;

import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;

import dev.fastbus.BusSetting;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Deadline;

/**
 * The upkeep of the log. InnoDB reuses the space of deleted rows by itself.
 *
 * @param database where the log is
 */
record MySqlTrimmer(MySqlDatabase database) implements LogTrimmer {

	private static final long ANY_AGE_MILLIS = Long.MAX_VALUE;

	@Override
	public Step trim(Limits limits, Deadline deadline) {
		return this.database.write(ConnectionPurpose.UPKEEP, deadline, "trim", (results) -> {
			Row row = results.row();
			return new Step(row.number("entries"), row.number("bytes"), row.flag("more"));
		}, limits.maxAge(), limits.ageThrough(), limits.maxBytes(), limits.through());
	}

	@Override
	public StoredLimits storedLimits(Deadline deadline) {
		return this.database.run(ConnectionPurpose.UPKEEP, deadline, "SELECT * FROM ${prefix}_retention",
				MySqlTrimmer::limits);
	}

	@Override
	public StoredLimits storeLimits(StoredLimits limits, Deadline deadline) {
		Duration maxAge = limits.maxAge();
		return this.database.write(ConnectionPurpose.UPKEEP, deadline, "store_limits", MySqlTrimmer::limits,
				(maxAge != null) ? toMillis(maxAge) : null, limits.maxBytes(), limits.keepUnhandled());
	}

	@Override
	public boolean purge(Deadline deadline) {
		return this.database.write(ConnectionPurpose.UPKEEP, deadline, "purge",
				(results) -> results.row().flag("more"));
	}

	@Override
	public Instant now(Deadline deadline) {
		return this.database.run(ConnectionPurpose.UPKEEP, deadline,
				"SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) AS moment",
				(results) -> results.row().time("moment"));
	}

	@Override
	public boolean redate(Deadline deadline) {
		return this.database.write(ConnectionPurpose.UPKEEP, deadline, "redate",
				(results) -> results.row().flag("more"));
	}

	private static StoredLimits limits(Results results) throws SQLException {
		Row row = results.row();
		return new StoredLimits(row.has("max_age_ms") ? toAge(row.number("max_age_ms")) : null,
				row.numberOrNull("max_bytes"), row.has("keep_unhandled") ? row.flag("keep_unhandled") : null);
	}

	private static long toMillis(Duration age) {
		return age.equals(BusSetting.ANY_AGE) ? ANY_AGE_MILLIS : age.toMillis();
	}

	private static Duration toAge(long millis) {
		return (millis == ANY_AGE_MILLIS) ? BusSetting.ANY_AGE : Duration.ofMillis(millis);
	}

}
