package dev.fastbus;

/**
 * Gets a subscription's messages and gaps, one call at a time. An exception is logged and
 * counted, and delivery goes on; if it came from decoding the payload, a {@link Gap}
 * follows. A handler that blocks delays only its own subscription.
 */
public interface BroadcastHandler {

	void onMessage(ReceivedMessage message);

	/**
	 * Called before the next message when some were, or may have been, missed. There is
	 * no default, because only the application knows how to rebuild what it derived from
	 * them.
	 * @param gap what is known of the missed messages
	 */
	void onGap(Gap gap);

}
