package dev.fastbus.mysql;

import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

import dev.fastbus.Position;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.StoredBatch;
import org.jspecify.annotations.Nullable;

/**
 * A row of the log, with its body if that came along.
 *
 * @param first its first sequence
 * @param last its last sequence
 * @param id its random identity
 * @param createdAt when it was stored
 * @param sentAt when its messages' times to live began, by this process's clock
 * @param origin its writer's origin
 * @param size the bytes that it takes
 * @param notice whether it is a loss notice
 * @param lastPlaces its channels, each with the place of its last message, from 1
 * @param body its body, if the server sent it
 */
@SuppressWarnings("ArrayRecordComponent")
record BatchRow(long first, long last, long id, Instant createdAt, long sentAt, long origin, long size, boolean notice,
		Map<String, Integer> lastPlaces, byte @Nullable [] body) {

	/**
	 * Reads a row.
	 * @param askedAt this process's time when it sent the statement
	 */
	static BatchRow of(Row row, long askedAt) throws SQLException {
		return new BatchRow(row.number("first_sequence"), row.number("last_sequence"), row.number("id"),
				row.time("created_at"), askedAt - row.number("age") / 1000, row.number("origin"), row.number("size"),
				row.flag("notice"), ChannelList.parse(row.text("channels")), row.bytesOrNull("body"));
	}

	Position end() {
		return Position.of(this.last, this.id);
	}

	/** Decodes a notice, or a batch whose body came along. */
	StoredBatch whole() throws SQLException {
		if (this.notice) {
			return new StoredBatch(this.first, this.id, this.createdAt, List.of(),
					new LossNotice(Set.copyOf(this.lastPlaces.keySet())), this.size);
		}
		List<LogMessage> messages = decode(Objects.requireNonNull(this.body), Long.MAX_VALUE);
		if (messages.size() != this.last - this.first + 1) {
			throw damaged();
		}
		return new StoredBatch(this.first, this.id, this.createdAt, messages, null, this.size);
	}

	/**
	 * Fetches messages from a sequence on: at least one, and up to about a weight.
	 * @return {@code null} if the batch has been trimmed
	 */
	@Nullable StoredBatch slice(Sql sql, long from, long maxWeight) throws SQLException {
		List<byte[]> found = sql.call("slice", (results) -> results.list((row) -> row.bytes("body")), this.last,
				this.id, from - this.first, Math.min(maxWeight, Integer.MAX_VALUE));
		if (found.isEmpty()) {
			return null;
		}
		List<LogMessage> messages = decode(found.get(0), maxWeight);
		if (messages.isEmpty()) {
			throw damaged();
		}
		return new StoredBatch(from, this.id, this.createdAt, messages, null,
				Math.max(1, this.size * messages.size() / (this.last - this.first + 1)));
	}

	private List<LogMessage> decode(byte[] bytes, long maxWeight) {
		List<String> channels = List.copyOf(this.lastPlaces.keySet());
		ByteBuffer buffer = ByteBuffer.wrap(bytes);
		List<LogMessage> messages = new ArrayList<>();
		long weight = 0;
		do {
			LogMessage message = EncodedBatch.next(buffer, channels, this.sentAt, this.origin);
			if (message == null) {
				break;
			}
			messages.add(message);
			weight += (maxWeight != Long.MAX_VALUE) ? message.weight() : 0;
		}
		while (weight < maxWeight);
		return Collections.unmodifiableList(messages);
	}

	private SQLException damaged() {
		return new SQLException("the batch that ends at " + this.last + " lacks some of its messages",
				SqlErrors.DAMAGED);
	}

}
