package dev.fastbus;

import java.time.Duration;

/**
 * A cursor in the log that feeds one {@link BroadcastHandler}.
 */
public interface Subscription extends AutoCloseable {

	/**
	 * Returns how far delivery has come. It also advances past messages that don't match.
	 * @return the position to resume {@link StartPosition#after after}
	 */
	Position position();

	/**
	 * Waits until the handler has had everything that was stored before this call.
	 * @param timeout the longest wait
	 * @return {@code false} if time ran out, the thread was interrupted or the
	 * subscription was closed first
	 */
	boolean awaitCaughtUp(Duration timeout);

	/**
	 * Ends delivery: no call to the handler starts after this returns. May be called from
	 * the handler, and more than once.
	 */
	@Override
	void close();

}
