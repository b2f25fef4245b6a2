package dev.fastbus.postgres;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Deadline;

/**
 * The statements that write to the log.
 */
final class Appends {

	private static final String PLAIN = "SELECT ${schema}.append_plain(?, ?, ?, ?, ?, ?, ?, ?, ?)";

	private static final String FULL = "SELECT * FROM ${schema}.append(?, ?, ?, ?, ?, ?, ?, ?, ?, "
			+ "?::text[], ?::bigint[], ?::text, ?::text[], ?, ?, ?::text[], ?)";

	private static final String FENCE = "SELECT * FROM ${schema}.fence(?, ?, ?, ?)";

	// As good as for ever, and far inside the range of a timestamp.
	private static final Duration LONGEST_INTERVAL = Duration.ofDays(365_000);

	private static final int LARGE_BODY = 128 * 1024;

	private Appends() {
	}

	static AppendResult append(Session session, Append append, EncodedBatch batch, Deadline deadline)
			throws SQLException {
		ServerEncoding.requireUnchanged(session.connection(),
				() -> ServerEncoding.textOf(batch, append.keys().stream().map(Append.Key::value)));
		if (batch.bodyLength() >= LARGE_BODY) {
			session.expectLargeValues();
		}
		int timeout = PostgresDatabase.lockTimeoutMillis(deadline);
		LossNotice notice = append.notice();
		List<Append.Key> keys = append.keys();
		List<Expectation> expectations = append.expectations();
		if (batch.isPlain() && notice == null && keys.isEmpty() && expectations.isEmpty()) {
			return session.queryRow(PLAIN, Appends::plainResult, timeout, append.writer(), append.generation(),
					append.firstTicket(), append.lastTicket(), batch.channels(), batch.channelIndexes(), batch.ends(),
					batch.body(session.buffer()));
		}
		return session.queryRow(FULL, (rows) -> result(rows, append), timeout, append.writer(), append.generation(),
				append.firstTicket(), append.lastTicket(), batch.channels(), batch.channelIndexes(), batch.ends(),
				batch.body(session.buffer()), batch.headers(), batch.lifetimes(),
				(notice != null) ? String.join("\n", notice.channels()) : null,
				keys.stream().map(Append.Key::value).toArray(String[]::new),
				keys.stream().mapToInt(Append.Key::index).toArray(),
				keys.stream().mapToLong((key) -> intervalMillis(key.window())).toArray(),
				expectations.stream().map(Expectation::channel).toArray(String[]::new),
				expectations.stream().mapToLong(Expectation::sequence).toArray());
	}

	static Fence fence(Session session, UUID writer, long generation, boolean permanent, Deadline deadline)
			throws SQLException {
		return session.queryRow(FENCE,
				(row) -> new Fence(row.getLong("generation"),
						(row.getObject("last_ticket") != null) ? stored(row) : null),
				PostgresDatabase.lockTimeoutMillis(deadline), writer, generation, permanent);
	}

	/** Returns a duration as milliseconds that SQL can add to or take from the time. */
	static long intervalMillis(Duration duration) {
		return ((duration.compareTo(LONGEST_INTERVAL) < 0) ? duration : LONGEST_INTERVAL).toMillis();
	}

	private static AppendResult plainResult(ResultSet row) throws SQLException {
		Long[] answer = (Long[]) row.getArray(1).getArray();
		return (answer.length == 1) ? new AppendResult.Fenced(answer[0])
				: new AppendResult.Stored(answer[0], answer[1], Position.of(answer[2], answer[3]));
	}

	private static AppendResult result(ResultSet rows, Append append) throws SQLException {
		String result = rows.getString("result");
		return switch (result) {
			case "stored" -> stored(rows);
			case "fenced" -> new AppendResult.Fenced(rows.getLong("number"));
			case "repeated" -> repeated(rows);
			case "unexpected" -> new AppendResult.Unexpected(append.expectations().get(rows.getInt("number") - 1),
					rows.getLong("sequence"));
			default -> throw new SQLException("The function append gave the unknown result " + result);
		};
	}

	private static AppendResult.Stored stored(ResultSet row) throws SQLException {
		return new AppendResult.Stored(row.getLong("first_ticket"), row.getLong("last_ticket"), Reads.position(row));
	}

	private static AppendResult.Repeated repeated(ResultSet rows) throws SQLException {
		Map<String, Position> originals = new HashMap<>();
		do {
			originals.put(rows.getString("key"), Reads.position(rows));
		}
		while (rows.next());
		return new AppendResult.Repeated(Map.copyOf(originals));
	}

}
