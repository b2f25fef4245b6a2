package dev.fastbus.store;

import java.time.Instant;
import java.util.List;

import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Looks backward in a {@link MessageLog}, under the same rules for failures, deadlines
 * and interrupts.
 */
public interface LogHistory {

	/**
	 * Finds the last retained message of each matching channel, in one snapshot. A
	 * channel whose last message has outlived its time to live is left out, and doesn't
	 * count towards the limits.
	 * @param query what to find
	 * @param deadline when to give up
	 * @return the answer
	 */
	Latest latest(Query query, Deadline deadline);

	/**
	 * A request for latest messages.
	 *
	 * @param pattern the channels
	 * @param asOf the last entry that counts, or {@code null} for the head
	 * @param maxChannels the most messages to return
	 * @param maxBytes the most bytes of payloads and headers to return, and about the
	 * most that their {@link LogMessage#weight() weight} may exceed those by
	 */
	record Query(ChannelPattern pattern, @Nullable Position asOf, int maxChannels, long maxBytes) {
	}

	/**
	 * The answer to a {@link Query}. It has no entries unless the position is intact and
	 * the limits were kept.
	 *
	 * @param position the position asked about, or else the head
	 * @param continuity how that position relates to the log
	 * @param tooLarge whether the full answer exceeds a limit
	 * @param entries the messages, in log order
	 */
	record Latest(Position position, Page.Continuity continuity, boolean tooLarge, List<Entry> entries) {
	}

	/**
	 * A message with its place in the log.
	 *
	 * @param message the message
	 * @param position its position
	 * @param timestamp when it was stored
	 */
	record Entry(LogMessage message, Position position, Instant timestamp) {
	}

}
