package dev.fastbus.postgres;

import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.MemberStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The table {@code member}. It shares the connection that looks for staged messages.
 */
final class PostgresMembers implements MemberStore {

	// The commit then waits for neither the disk nor a standby.
	private static final String NOT_DURABLE = "pg_catalog.set_config('synchronous_commit', 'off', true) IS NOT NULL";

	private static final String RENEW = "SELECT * FROM ${schema}.renew_member(?, ?, ?, ?, ?, ?, ?::bigint, ?::bigint, "
			+ "?::text, ?::bigint, ?::timestamptz, ?) WHERE " + NOT_DURABLE;

	private static final String LIST = "SELECT t.now, m.* FROM (SELECT pg_catalog.clock_timestamp() AS now) t "
			+ "LEFT JOIN ${schema}.member m ON ${schema}.is_live(m, t.now) WHERE " + Session.ON_PRIMARY;

	private static final String REMOVE = "DELETE FROM ${schema}.member "
			+ "WHERE id = ? AND renewed_at = coalesce(?::timestamptz, renewed_at) AND " + NOT_DURABLE;

	private final PostgresDatabase database;

	PostgresMembers(PostgresDatabase database) {
		this.database = database;
	}

	@Override
	public Renewal renew(Report report, Deadline deadline) {
		Profile profile = report.profile();
		Position handled = report.handled();
		Will will = report.will();
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow(RENEW, PostgresMembers::renewal, profile.id(),
						bytes(profile.application()), bytes(profile.version()), bytes(profile.host()),
						timestamp(profile.startedAt()), report.lease().toMillis(),
						(handled != null) ? handled.sequence() : null, (handled != null) ? handled.batchId() : null,
						(will != null) ? will.channel() : null, (will != null) ? will.unsentFor().toMillis() : null,
						(will != null) ? timestamp(will.sentThrough()) : null, MAX_LAPSED));
	}

	private static Renewal renewal(ResultSet rows) throws SQLException {
		List<Lapsed> lapsed = new ArrayList<>();
		Renewal renewal = new Renewal(instant(rows, "renewed_at"), rows.getLong("lag"), rows.getInt("members"),
				Duration.ofMillis(rows.getLong("overdue_ms")), lapsed);
		while (rows.next()) {
			lapsed
				.add(new Lapsed(rows.getObject("id", UUID.class), instant(rows, "renewed_at"), rows.getString("will")));
		}
		return renewal;
	}

	@Override
	public Roster list(Deadline deadline) {
		return this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.queryRow(LIST, PostgresMembers::roster));
	}

	private static Roster roster(ResultSet rows) throws SQLException {
		Roster roster = new Roster(instant(rows, "now"), new ArrayList<>());
		for (boolean more = rows.getObject("id") != null; more; more = rows.next()) {
			Profile profile = new Profile(rows.getObject("id", UUID.class), text(rows, "application"),
					text(rows, "version"), text(rows, "host"), instant(rows, "started_at"));
			roster.members()
				.add(new Entry(profile, instant(rows, "expires_at"), Reads.position(rows), rows.getLong("lag")));
		}
		return roster;
	}

	@Override
	public void remove(UUID id, @Nullable Instant renewedAt, Deadline deadline) {
		this.database.call(ConnectionPurpose.UPKEEP, deadline,
				(session) -> session.update(REMOVE, id, timestamp(renewedAt)));
	}

	private static byte[] bytes(String text) {
		return text.getBytes(StandardCharsets.UTF_8);
	}

	private static String text(ResultSet row, String column) throws SQLException {
		return new String(row.getBytes(column), StandardCharsets.UTF_8);
	}

	private static @Nullable OffsetDateTime timestamp(@Nullable Instant time) {
		return (time != null) ? time.atOffset(ZoneOffset.UTC) : null;
	}

	private static Instant instant(ResultSet row, String column) throws SQLException {
		return row.getObject(column, OffsetDateTime.class).toInstant();
	}

}
