package dev.fastbus.store;

import java.time.Duration;
import java.util.List;
import java.util.UUID;

import org.jspecify.annotations.Nullable;

/**
 * One attempt to store a batch: either messages, or a loss notice, which takes one
 * sequence number.
 *
 * @param writer the writer's id
 * @param generation 0, or the last one that the log gave this writer
 * @param firstTicket the batch's lowest ticket, from 1
 * @param lastTicket its highest; tickets in between may be unused
 * @param messages the messages, or none for a notice
 * @param notice the notice, or {@code null} for messages
 * @param keys distinct idempotency keys to check and claim
 * @param expectations what must hold for the log as it is before the batch
 */
public record Append(UUID writer, long generation, long firstTicket, long lastTicket, List<LogMessage> messages,
		@Nullable LossNotice notice, List<Key> keys, List<Expectation> expectations) {

	public static Append of(UUID writer, long generation, long ticket, LossNotice notice) {
		return new Append(writer, generation, ticket, ticket, List.of(), notice, List.of(), List.of());
	}

	/**
	 * An idempotency key.
	 *
	 * @param value the key
	 * @param index the place of its message in the batch, from 0
	 * @param window how long after being stored it refuses repeats
	 */
	public record Key(String value, int index, Duration window) {
	}

}
