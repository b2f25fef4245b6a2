package dev.fastbus.receive;

import java.util.List;

import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;

/**
 * What a {@link Cursor} calls, one call at a time. The cursor moves on when a call
 * returns, so neither method may throw.
 */
interface CursorHandler {

	/**
	 * Handles the next messages.
	 * @param messages from one to the cursor's batch size
	 * @param cursor the caller, which may be closed meanwhile
	 * @return {@code false} if a close left some unhandled, so that they must not be
	 * passed
	 */
	boolean onMessages(List<ReceivedMessage> messages, Cursor cursor);

	void onGap(Gap gap);

	/**
	 * Tells whether whoever waits for this instance's listeners waits for this one.
	 * @return whether it is a plain listener
	 */
	default boolean isAwaited() {
		return false;
	}

}
