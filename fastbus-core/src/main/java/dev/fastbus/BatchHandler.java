package dev.fastbus;

import java.util.List;

/**
 * A handler that takes the waiting messages together. Pass it wherever a
 * {@link BroadcastHandler} is wanted.
 * <p>
 * If a call throws, each half of its messages gets a call, and so on until the failing
 * message stands alone. So whatever a failed call did outside a transaction is repeated.
 *
 * @since 0.2.0
 */
public interface BatchHandler extends BroadcastHandler {

	/** The highest {@link #batchSize()}. */
	int MAX_BATCH_SIZE = 100_000;

	/**
	 * Returns the most messages for one call. A call never waits for that many.
	 * @return from 1 to {@link #MAX_BATCH_SIZE}; asked once, when subscribing
	 */
	int batchSize();

	/**
	 * Handles messages.
	 * @param messages one or more, in log order, with no gap between them; unmodifiable
	 */
	void onMessages(List<ReceivedMessage> messages);

	@Override
	default void onMessage(ReceivedMessage message) {
		onMessages(List.of(message));
	}

}
