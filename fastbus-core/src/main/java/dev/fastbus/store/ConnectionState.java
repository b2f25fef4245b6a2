package dev.fastbus.store;

import java.time.Instant;

import dev.fastbus.FastbusException;
import org.jspecify.annotations.Nullable;

/**
 * What fastbus last learnt about its database.
 *
 * @param status whether it is usable
 * @param since when that status began
 * @param failure the latest reason why it is not, if there is one
 */
public record ConnectionState(Status status, Instant since, @Nullable FastbusException failure) {

	/**
	 * Whether the database is usable.
	 */
	public enum Status {

		/** It has not been reached yet, or its schema is not ready. */
		STARTING,

		/** It answered the last call. */
		CONNECTED,

		/** A connection broke or could not be opened, and nothing has worked since. */
		LOST

	}

}
