package dev.fastbus;

import java.time.Instant;
import java.util.Optional;

/**
 * Reads what the log retains, on the caller's thread. No call returns short: what it
 * cannot answer in full, it reports as a {@link Gap} or a {@link HistoryException}.
 * <p>
 * Every call retries through an outage for {@code fastbus.history.retry-timeout}, and
 * ends promptly when its thread is interrupted, leaving the interrupt flag set. Messages
 * that have outlived their time to live are left out.
 */
public interface BroadcastHistory {

	/**
	 * Reads one page of matching messages, oldest first.
	 * @param pattern a channel or a pattern
	 * @param start where to start; for later pages, {@link HistoryPage#next()}
	 * @param maxMessages the most messages wanted
	 * @param maxBytes the most bytes of payloads and headers wanted; a page of very small
	 * messages may end sooner, to bound its heap, and a first message that is larger is
	 * returned alone
	 * @return the page
	 */
	HistoryPage page(String pattern, StartPosition start, int maxMessages, long maxBytes);

	/**
	 * Prepares a replay, which reads nothing until it is {@link Replay#run run}.
	 * @param pattern a channel or a pattern
	 * @param start where to start
	 * @return the replay
	 */
	Replay replay(String pattern, StartPosition start);

	/**
	 * Returns a channel's latest retained message.
	 * @param channel a channel, not a pattern
	 * @return the message, or nothing if there is none or it has outlived its time to
	 * live
	 */
	Optional<ReceivedMessage> latest(String channel);

	/**
	 * Returns the latest retained message of each matching channel.
	 * @param pattern a channel or a pattern
	 * @param maxChannels the most channels expected
	 * @return the messages, from one snapshot of the log
	 * @throws HistoryException if there are more channels, or their messages exceed
	 * {@code fastbus.history.max-latest-size}
	 */
	LatestMessages latest(String pattern, int maxChannels);

	/**
	 * Like {@link #latest(String, int)}, among the messages at or before a position.
	 * @param pattern a channel or a pattern
	 * @param position the last entry that counts
	 * @param maxChannels the most channels expected
	 * @return the messages
	 * @throws HistoryException also if retention has passed the position, or it is not in
	 * this log's history
	 */
	LatestMessages latestAsOf(String pattern, Position position, int maxChannels);

	/**
	 * Like {@link #latest(String, int)}, among the messages stored at or before a time.
	 * @param pattern a channel or a pattern
	 * @param time a time by the database's clock
	 * @param maxChannels the most channels expected
	 * @return the messages
	 * @throws HistoryException also if retention has passed the time
	 */
	LatestMessages latestAsOf(String pattern, Instant time, int maxChannels);

	/**
	 * Returns the first and last sequence that the log retains.
	 * @return the range
	 */
	HistoryRange range();

}
