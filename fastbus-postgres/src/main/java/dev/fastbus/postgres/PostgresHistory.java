package dev.fastbus.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Page;
import dev.fastbus.support.Deadline;

/**
 * Finds latest messages in one call of the SQL function {@code latest_messages}.
 */
final class PostgresHistory implements LogHistory {

	private static final String LATEST = "SELECT * FROM ${schema}.latest_messages(?::bigint, ?::bigint, "
			+ ChannelFilter.PARAMETERS + ", ?, ?) WHERE " + Session.ON_PRIMARY;

	private final PostgresDatabase database;

	PostgresHistory(PostgresDatabase database) {
		this.database = database;
	}

	@Override
	public Latest latest(Query query, Deadline deadline) {
		return this.database.call(ConnectionPurpose.HISTORY, deadline, (session) -> latest(session, query));
	}

	static Latest latest(Session session, Query query) throws SQLException {
		ChannelFilter filter = ChannelFilter.of(query.pattern(), session);
		Position asOf = query.asOf();
		long askedAt = System.currentTimeMillis();
		return session.queryRow(LATEST, (rows) -> answer(rows, askedAt), (asOf != null) ? asOf.sequence() : null,
				(asOf != null) ? asOf.batchId() : null, filter.needle(), filter.regex(), filter.patterns(),
				query.maxChannels(), query.maxBytes());
	}

	private static Latest answer(ResultSet rows, long askedAt) throws SQLException {
		Position position = Reads.position(rows);
		Page.Continuity continuity = Page.Continuity.valueOf(rows.getString("continuity"));
		List<Entry> entries = new ArrayList<>();
		while (rows.next()) {
			if (rows.getBoolean("too_large")) {
				return new Latest(position, continuity, true, List.of());
			}
			entries.add(new Entry(message(rows, askedAt), Reads.position(rows),
					rows.getObject("created_at", OffsetDateTime.class).toInstant()));
		}
		entries.sort(Comparator.comparingLong((entry) -> entry.position().sequence()));
		return new Latest(position, continuity, false, entries);
	}

	private static LogMessage message(ResultSet row, long askedAt) throws SQLException {
		Long remaining = row.getObject("remaining_ms", Long.class);
		return OriginHeader.read(row.getString("channel"), row.getBytes("payload"), row.getString("headers"),
				(remaining != null) ? askedAt + Math.min(remaining, LogMessage.NEVER - askedAt) : LogMessage.NEVER,
				row.getObject("writer", UUID.class));
	}

}
