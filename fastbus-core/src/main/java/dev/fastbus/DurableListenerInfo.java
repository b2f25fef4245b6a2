package dev.fastbus;

import java.util.Optional;

/**
 * A durable listener as the database knew it at one moment.
 */
public interface DurableListenerInfo {

	String name();

	String pattern();

	/**
	 * Returns the saved position of the partition that is furthest behind.
	 * @return the position that the listener resumes after
	 */
	Position position();

	/**
	 * Returns how far the saved position is behind the head of the log.
	 * @return a count of log entries, on all channels
	 */
	long lag();

	/**
	 * Tells whether an instance owns any of the listener's partitions.
	 * @return {@code false} if no instance runs it
	 */
	boolean isOwned();

	/**
	 * Tells why the owner stopped, if it did.
	 * @return the entry that kept failing and the type of the exception
	 */
	Optional<String> failure();

}
