package dev.fastbus;

import java.util.List;
import java.util.Optional;

/**
 * One page of {@link BroadcastHistory history}: perhaps a gap, then messages with no gap
 * between them.
 */
public interface HistoryPage {

	/**
	 * Returns what was missed ahead of this page's messages. A page ends before any later
	 * gap, which then leads the next one.
	 * @return the gap, if there is one
	 */
	Optional<Gap> gap();

	/**
	 * Returns the messages.
	 * @return an immutable list, in log order
	 */
	List<ReceivedMessage> messages();

	/**
	 * Tells whether a message or a gap follows. Only this, never the page's size, marks
	 * the end.
	 * @return {@code false} if the page reached the head that the log had at the call
	 */
	boolean hasMore();

	/**
	 * Returns how far the page came, also past messages that don't match.
	 * @return the position to go on after, here or on another instance
	 */
	Position position();

	/**
	 * Returns where the next page, or a subscription that takes over, starts.
	 * @return the start after {@link #position()}
	 */
	default StartPosition next() {
		return StartPosition.after(position());
	}

}
