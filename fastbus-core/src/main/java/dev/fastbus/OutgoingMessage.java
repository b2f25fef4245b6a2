package dev.fastbus;

import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

import org.jspecify.annotations.Nullable;

/**
 * A message to send, with headers and options. Immutable, provided that an object sent as
 * JSON is not changed before the broadcast.
 */
public final class OutgoingMessage {

	static final String KEY_HEADER = "fastbus-key";

	private static final Duration MAX_TIME_TO_LIVE = Duration.ofDays(36_500);

	private final String channel;

	private final Object payload;

	private final Map<String, String> headers;

	private final @Nullable String idempotencyKey;

	private final @Nullable ExpectedSequence expectedSequence;

	private final @Nullable Duration timeToLive;

	private OutgoingMessage(String channel, Object payload, Map<String, String> headers,
			@Nullable String idempotencyKey, @Nullable ExpectedSequence expectedSequence,
			@Nullable Duration timeToLive) {
		this.channel = channel;
		this.payload = payload;
		this.headers = headers;
		this.idempotencyKey = idempotencyKey;
		this.expectedSequence = expectedSequence;
		this.timeToLive = timeToLive;
	}

	/**
	 * Creates a message with no headers or options.
	 * @param channel 1 to 255 characters, with {@code .} between segments
	 * @param payload a {@code byte[]} (copied), a {@code String} (sent as UTF-8) or any
	 * other object (sent as JSON)
	 * @return the message
	 */
	public static OutgoingMessage of(String channel, Object payload) {
		return new OutgoingMessage(Arguments.notNull(channel, "channel"),
				copyIfBytes(Arguments.notNull(payload, "payload")), Map.of(), null, null, null);
	}

	/**
	 * Adds a header, or replaces the one of the same name.
	 * @param name the header's name
	 * @param value its value
	 * @return a new message
	 */
	public OutgoingMessage withHeader(String name, String value) {
		Map<String, String> headers = new LinkedHashMap<>(this.headers);
		headers.put(Arguments.notNull(name, "header name"), Arguments.notNull(value, "header value"));
		return new OutgoingMessage(this.channel, this.payload, Collections.unmodifiableMap(headers),
				this.idempotencyKey, this.expectedSequence, this.timeToLive);
	}

	/**
	 * Sets the key, which picks the message's partition in each durable listener.
	 * Messages with one key are handled one at a time, in log order. It travels as the
	 * header {@code fastbus-key}.
	 * @param key such as a customer's id; without one, the key is the channel
	 * @return a new message
	 * @since 0.2.0
	 */
	public OutgoingMessage withKey(String key) {
		return withHeader(KEY_HEADER, Arguments.notNull(key, "key"));
	}

	/**
	 * Makes a repeat harmless: if any instance stored a message with this key within
	 * {@code fastbus.idempotency-window}, nothing is stored and the outcome gives the
	 * first one's sequence. In a unit only the first message may have a key, which stands
	 * for the whole unit.
	 * @param key 1 to 255 characters, unique across all channels
	 * @return a new message
	 */
	public OutgoingMessage withIdempotencyKey(String key) {
		return new OutgoingMessage(this.channel, this.payload, this.headers, Arguments.notNull(key, "idempotency key"),
				this.expectedSequence, this.timeToLive);
	}

	/**
	 * Stores the message only if the log is as expected. Otherwise it is discarded, with
	 * its unit, for {@link DiscardReason#UNEXPECTED_SEQUENCE}.
	 * @param expected the last sequence that the sender knows of
	 * @return a new message
	 */
	public OutgoingMessage withExpectedSequence(ExpectedSequence expected) {
		return new OutgoingMessage(this.channel, this.payload, this.headers, this.idempotencyKey,
				Arguments.notNull(expected, "expected sequence"), this.timeToLive);
	}

	/**
	 * Stops delivering and replaying the message some time after the broadcast call.
	 * Receivers get no gap for it.
	 * @param timeToLive from one millisecond to 36,500 days
	 * @return a new message
	 */
	public OutgoingMessage withTimeToLive(Duration timeToLive) {
		if (Arguments.notNull(timeToLive, "time to live").compareTo(Duration.ofMillis(1)) < 0
				|| timeToLive.compareTo(MAX_TIME_TO_LIVE) > 0) {
			throw new IllegalArgumentException("The time to live must be from 1ms to 36,500 days, not " + timeToLive);
		}
		return new OutgoingMessage(this.channel, this.payload, this.headers, this.idempotencyKey, this.expectedSequence,
				timeToLive);
	}

	public String channel() {
		return this.channel;
	}

	public Map<String, String> headers() {
		return this.headers;
	}

	/**
	 * Returns the payload. In a {@link BroadcastFailure} it is the text or JSON that was
	 * sent, as a {@code String}, unless some payload of its unit was a {@code byte[]}:
	 * then they all are.
	 * @return the payload, copied if it is a {@code byte[]}
	 */
	public Object payload() {
		return copyIfBytes(this.payload);
	}

	public Optional<String> idempotencyKey() {
		return Optional.ofNullable(this.idempotencyKey);
	}

	public Optional<ExpectedSequence> expectedSequence() {
		return Optional.ofNullable(this.expectedSequence);
	}

	public Optional<Duration> timeToLive() {
		return Optional.ofNullable(this.timeToLive);
	}

	@Override
	public String toString() {
		return "OutgoingMessage[channel=" + this.channel + "]";
	}

	private static Object copyIfBytes(Object payload) {
		return (payload instanceof byte[] bytes) ? bytes.clone() : payload;
	}

}
