package dev.fastbus.store;

import java.time.Instant;
import java.util.List;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * A batch as the log holds it: either messages or one loss notice. A slice of a large
 * batch has the same form, and the batch's id.
 *
 * @param firstSequence the number of its first entry
 * @param id its random identity
 * @param timestamp when it was stored
 * @param messages its messages, including expired ones
 * @param notice its notice, or {@code null}
 * @param size about how many bytes it takes in the log, never 0
 */
public record StoredBatch(long firstSequence, long id, Instant timestamp, List<LogMessage> messages,
		@Nullable LossNotice notice, long size) {

	public long lastSequence() {
		return this.firstSequence + Math.max(1, this.messages.size()) - 1;
	}

	public Position positionOf(long sequence) {
		return Position.of(sequence, this.id);
	}

	public Position end() {
		return positionOf(lastSequence());
	}

}
