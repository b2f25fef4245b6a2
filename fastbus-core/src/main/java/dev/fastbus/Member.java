package dev.fastbus;

import java.time.Instant;

/**
 * One running instance on a bus. Two are equal if their ids are.
 *
 * @since 0.2.0
 */
public interface Member {

	/**
	 * Returns what tells this instance from every other.
	 * @return random text, which is new after each stop
	 */
	String id();

	/**
	 * Returns the name of its application.
	 * @return {@code spring.application.name}, or else {@code application}
	 */
	String application();

	String host();

	/**
	 * Returns the version of its application.
	 * @return {@code spring.application.version}, or else {@code unknown}
	 */
	String version();

	/**
	 * Returns when it started.
	 * @return a time by its own clock
	 */
	Instant startedAt();

	/**
	 * Returns how far its slowest plain listener, cache or event was behind when it last
	 * renewed its lease.
	 * @return a count of log entries, on all channels
	 */
	long lag();

}
