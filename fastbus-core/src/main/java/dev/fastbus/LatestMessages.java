package dev.fastbus;

import java.util.Map;

/**
 * The latest message of each of some channels, at one position of the log.
 */
public interface LatestMessages {

	/**
	 * Returns the messages. A channel is absent if retention has removed its latest
	 * message, or that message has outlived its time to live.
	 * @return an immutable map that iterates in log order
	 */
	Map<String, ReceivedMessage> byChannel();

	/**
	 * Returns the position at which these were the latest. A subscription that starts
	 * after it gets every later change, and none twice.
	 * @return the position
	 */
	Position position();

}
