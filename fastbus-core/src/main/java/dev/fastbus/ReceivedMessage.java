package dev.fastbus;

import java.time.Instant;
import java.util.Map;

/**
 * A stored message. Immutable, and safe to keep.
 */
public interface ReceivedMessage {

	String channel();

	/**
	 * Returns the message's number in the log, which counts entries on all channels.
	 * @return the sequence, from 1
	 */
	long sequence();

	/**
	 * Returns the place to resume {@link StartPosition#after after}.
	 * @return this message's position
	 */
	Position position();

	/**
	 * Returns when the message was stored, by the database's clock.
	 * @return a time that never decreases along the log
	 */
	Instant timestamp();

	Map<String, String> headers();

	/**
	 * Returns the key that picks the message's partition.
	 * @return what was given to {@link OutgoingMessage#withKey}, or else the channel
	 * @since 0.2.0
	 */
	default String key() {
		return headers().getOrDefault(OutgoingMessage.KEY_HEADER, channel());
	}

	/**
	 * Tells whether this instance sent the message, in whatever mode. It makes no
	 * difference which instance moved it from staging or forwarded its spool.
	 * @return {@code false} also for a message from SQL, or from an earlier run of this
	 * application
	 * @since 0.2.0
	 */
	default boolean isLocal() {
		return false;
	}

	/**
	 * Returns the payload.
	 * @return a copy
	 */
	byte[] bytes();

	/**
	 * Returns the payload as text.
	 * @return the payload, decoded as UTF-8
	 * @throws FastbusException if it is not UTF-8
	 */
	String text();

	/**
	 * Decodes the payload.
	 * @param <T> the type
	 * @param type {@code byte[]}, {@code String}, or a type to read from JSON
	 * @return the value
	 * @throws FastbusException if the payload is not such a value
	 */
	<T> T as(Class<T> type);

}
