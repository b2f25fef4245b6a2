package dev.fastbus.postgres;

import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The {@link DeadLetterStore} in the log's schema. Each call is one statement.
 */
final class PostgresDeadLetters implements DeadLetterStore {

	private static final String ADD = "SELECT ${schema}.add_dead_letter(" + "?, ".repeat(16) + "?)";

	private static final String LIST = "SELECT sequence, batch_id, channel, attempts, error_type, failed_at, retrying "
			+ "FROM ${schema}.dead_letter WHERE name = ? AND " + Session.ON_PRIMARY
			+ " ORDER BY sequence, batch_id LIMIT ?";

	private static final String AT_SEQUENCE = " WHERE name = ? AND sequence = ?";

	private static final String AT_POSITION = AT_SEQUENCE + " AND batch_id = ?";

	// A second request must not write the row: at REPEATABLE READ that fails the retry.
	private static final String REQUEST_RETRY = "WITH asked AS (UPDATE ${schema}.dead_letter SET retrying = true"
			+ AT_SEQUENCE + " AND NOT retrying) SELECT 1 FROM ${schema}.dead_letter" + AT_SEQUENCE + Session.REPLICATED;

	private final PostgresDatabase database;

	PostgresDeadLetters(PostgresDatabase database) {
		this.database = database;
	}

	@Override
	public Added add(Advance advance, Copy copy, long keyHash, int limit, Deadline deadline) {
		LogMessage message = copy.message();
		return this.database.call(ConnectionPurpose.DURABLE, deadline, (session) -> session.queryRow(ADD,
				(row) -> Added.valueOf(row.getString(1)), advance.lease().name(), advance.lease().duration().toMillis(),
				advance.partition(), advance.lease().token(), advance.from().sequence(), advance.from().batchId(),
				advance.to().sequence(), advance.to().batchId(), limit, message.channel(), message.payload(),
				HeaderJson.write(OriginHeader.add(message).headers()), keyHash,
				copy.timestamp().atOffset(ZoneOffset.UTC), copy.attempts(), copy.cause().type(), bytes(copy.cause())));
	}

	@Override
	public List<Summary> list(String name, int limit, Deadline deadline) {
		return this.database.call(ConnectionPurpose.READ, deadline, (session) -> session.query(LIST, (rows) -> {
			List<Summary> summaries = new ArrayList<>();
			while (rows.next()) {
				summaries.add(summary(rows));
			}
			return summaries;
		}, name, limit));
	}

	// A payload can be large, and must not delay the renewal of leases.
	@Override
	public @Nullable Letter find(String name, Position position, Deadline deadline) {
		Session.Reader<Optional<Letter>> reader = (rows) -> rows.next() ? Optional.of(letter(rows)) : Optional.empty();
		return this.database.call(ConnectionPurpose.REPLAY, deadline,
				(session) -> session.query(
						"SELECT * FROM ${schema}.dead_letter" + AT_POSITION + " AND " + Session.ON_PRIMARY, reader,
						name, position.sequence(), position.batchId()))
			.orElse(null);
	}

	@Override
	public boolean requestRetry(String name, long sequence, Deadline deadline) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.query(REQUEST_RETRY, ResultSet::next, name, sequence, name, sequence));
	}

	@Override
	public int retryStarted(String name, Position position, Deadline deadline) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.query(
						"UPDATE ${schema}.dead_letter SET retry_calls = retry_calls + 1" + AT_POSITION
								+ " AND retrying RETURNING retry_calls",
						(row) -> row.next() ? row.getInt(1) : 0, name, position.sequence(), position.batchId()));
	}

	@Override
	public void retryFailed(String name, Position position, Cause cause, Deadline deadline) {
		update(deadline,
				"UPDATE ${schema}.dead_letter SET retrying = false, retry_calls = 0, attempts = attempts + 1, error_type = ?, "
						+ "error = ?, failed_at = DEFAULT" + AT_POSITION + " AND retrying",
				cause.type(), bytes(cause), name, position.sequence(), position.batchId());
	}

	@Override
	public void retrySucceeded(String name, Position position, Deadline deadline) {
		update(deadline, "DELETE FROM ${schema}.dead_letter" + AT_POSITION, name, position.sequence(),
				position.batchId());
	}

	@Override
	public boolean discard(String name, long sequence, Deadline deadline) {
		return update(deadline, "DELETE FROM ${schema}.dead_letter" + AT_SEQUENCE, name, sequence);
	}

	private boolean update(Deadline deadline, String sql, Object... parameters) {
		return this.database.call(ConnectionPurpose.DURABLE, deadline,
				(session) -> session.update(sql, parameters) > 0);
	}

	private static byte[] bytes(Cause cause) {
		return cause.text().getBytes(StandardCharsets.UTF_8);
	}

	private static Summary summary(ResultSet row) throws SQLException {
		return new Summary(Reads.position(row), row.getString("channel"), row.getInt("attempts"),
				row.getString("error_type"), instant(row, "failed_at"), row.getBoolean("retrying"));
	}

	private static Letter letter(ResultSet row) throws SQLException {
		Summary summary = summary(row);
		LogMessage message = OriginHeader.read(summary.channel(), row.getBytes("payload"), row.getString("headers"),
				LogMessage.NEVER, null);
		Cause cause = new Cause(summary.errorType(), new String(row.getBytes("error"), StandardCharsets.UTF_8));
		return new Letter(summary, new Copy(message, instant(row, "created_at"), summary.attempts(), cause));
	}

	private static Instant instant(ResultSet row, String column) throws SQLException {
		return row.getObject(column, OffsetDateTime.class).toInstant();
	}

}
