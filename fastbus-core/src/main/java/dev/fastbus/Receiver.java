package dev.fastbus;

/**
 * Subscribes to messages. Safe for concurrent use.
 *
 * @see BroadcastListener
 */
public interface Receiver {

	/**
	 * Starts delivering. The start is fixed from the database before this call returns.
	 * From there on the handler gets each matching message once and in log order, or a
	 * {@link Gap} first. Calls to one handler are serial.
	 * @param pattern a channel in which a whole segment {@code *} matches one segment and
	 * a final {@code **} matches any number, including none
	 * @param start where to start
	 * @param handler gets the messages and gaps
	 * @return the subscription, which the caller closes
	 * @throws IllegalArgumentException if the pattern is invalid
	 * @throws FastbusException if the database could not be asked
	 */
	Subscription subscribe(String pattern, StartPosition start, BroadcastHandler handler);

}
