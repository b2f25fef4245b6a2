package dev.fastbus.mysql;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * The table of dead letters.
 *
 * @param database where it is
 */
record MySqlDeadLetters(MySqlDatabase database) implements DeadLetterStore {

	private static final String LIST = "SELECT sequence, batch_id, channel, attempts, error_type, failed_at, retrying "
			+ "FROM ${prefix}_letter WHERE name = ? ORDER BY sequence, batch_id LIMIT ?";

	private static final String AT_SEQUENCE = " WHERE name = ? AND sequence = ?";

	private static final String AT_POSITION = AT_SEQUENCE + " AND batch_id = ?";

	@Override
	public Added add(Advance advance, Copy copy, long keyHash, int limit, Deadline deadline) {
		LogMessage message = copy.message();
		LogMessage lasting = new LogMessage(message.channel(), message.payload(), message.headers(), LogMessage.NEVER,
				message.origin());
		return this.database.write(ConnectionPurpose.DURABLE, deadline, "add_letter",
				(results) -> Added.valueOf(results.row().text("added")), advance.lease().name(),
				advance.lease().duration(), MySqlDurableStore.json(List.of(advance)), advance.to().sequence(),
				advance.to().batchId(), limit, message.channel(), EncodedBatch.of(List.of(lasting), true).body(),
				keyHash, copy.timestamp(), copy.attempts(), copy.cause().type(), copy.cause().text());
	}

	@Override
	public List<Summary> list(String name, int limit, Deadline deadline) {
		return this.database.run(ConnectionPurpose.READ, deadline, LIST,
				(results) -> results.list(MySqlDeadLetters::summary), name, limit);
	}

	// A payload can be large, and must not delay the renewal of leases.
	@Override
	public @Nullable Letter find(String name, Position position, Deadline deadline) {
		List<Letter> found = this.database.run(ConnectionPurpose.REPLAY, deadline,
				"SELECT * FROM ${prefix}_letter" + AT_POSITION, (results) -> results.list(MySqlDeadLetters::letter),
				name, position.sequence(), position.batchId());
		return found.isEmpty() ? null : found.get(0);
	}

	@Override
	public boolean requestRetry(String name, long sequence, Deadline deadline) {
		return this.database.write(ConnectionPurpose.DURABLE, deadline, "request_retry",
				(results) -> results.row().flag("done"), name, sequence);
	}

	@Override
	public int retryStarted(String name, Position position, Deadline deadline) {
		return this.database.write(ConnectionPurpose.DURABLE, deadline, "start_retry",
				(results) -> results.row().count("calls"), name, position.sequence(), position.batchId());
	}

	@Override
	public void retryFailed(String name, Position position, Cause cause, Deadline deadline) {
		update(deadline,
				"UPDATE ${prefix}_letter SET retrying = FALSE, retry_calls = 0, attempts = attempts + 1, error_type = ?, "
						+ "error_text = ?, failed_at = TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
						+ AT_POSITION + " AND retrying",
				cause.type(), cause.text(), name, position.sequence(), position.batchId());
	}

	@Override
	public void retrySucceeded(String name, Position position, Deadline deadline) {
		update(deadline, "DELETE FROM ${prefix}_letter" + AT_POSITION, name, position.sequence(), position.batchId());
	}

	@Override
	public boolean discard(String name, long sequence, Deadline deadline) {
		return update(deadline, "DELETE FROM ${prefix}_letter" + AT_SEQUENCE, name, sequence);
	}

	private boolean update(Deadline deadline, String sql, Object... parameters) {
		return this.database.run(ConnectionPurpose.DURABLE, deadline, sql, Results::changedRows, parameters);
	}

	private static Summary summary(Row row) throws SQLException {
		return new Summary(row.position(), row.text("channel"), row.count("attempts"), row.text("error_type"),
				row.time("failed_at"), row.flag("retrying"));
	}

	private static Letter letter(Row row) throws SQLException {
		Summary summary = summary(row);
		LogMessage message = EncodedBatch.next(ByteBuffer.wrap(row.bytes("body")), List.of(summary.channel()), 0,
				Origin.UNKNOWN);
		return new Letter(summary, new Copy(Objects.requireNonNull(message), row.time("created_at"), summary.attempts(),
				new Cause(summary.errorType(), row.text("error_text"))));
	}

}
