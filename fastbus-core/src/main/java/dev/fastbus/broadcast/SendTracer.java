package dev.fastbus.broadcast;

import java.util.Map;

/**
 * Traces a call that sends, on the caller's thread.
 */
@FunctionalInterface
public interface SendTracer {

	/**
	 * Records one call, whose messages are valid but not yet accepted.
	 * @param channel the first message's channel
	 * @param messages how many messages the call sends
	 * @return the headers that carry the trace to receivers
	 */
	Map<String, String> trace(String channel, int messages);

}
