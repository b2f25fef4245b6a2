package dev.fastbus.store;

import java.util.Map;

import dev.fastbus.support.Origin;
import dev.fastbus.support.Text;

/**
 * A validated, encoded message. Nobody changes the payload array.
 *
 * @param channel the channel
 * @param payload the payload
 * @param headers the headers, immutable
 * @param expiresAt when its time to live ends, in epoch milliseconds of this process's
 * clock, or {@link #NEVER}; a log converts to and from its own clock
 * @param origin the {@link Origin} of the bus that accepted it. A log takes that from the
 * writer's id, and keeps the one given here only for a staged message or a dead letter
 */
@SuppressWarnings("ArrayRecordComponent")
public record LogMessage(String channel, byte[] payload, Map<String, String> headers, long expiresAt, long origin) {

	/** The expiry of a message with no time to live. */
	public static final long NEVER = Long.MAX_VALUE;

	/**
	 * Keeps the place of a message that a {@link Read} didn't want. No subscription
	 * matches it.
	 */
	public static final LogMessage OMITTED = new LogMessage(".", new byte[0], Map.of(), NEVER);

	// The record, its place in a list, and its payload's header and padding.
	private static final int OVERHEAD = 64;

	// A linked map with its smallest table and its views, and then each entry.
	private static final int HEADERS_OVERHEAD = 184;

	private static final int HEADER_OVERHEAD = 48;

	private static final int STRING_OVERHEAD = 44;

	public LogMessage(String channel, byte[] payload, Map<String, String> headers, long expiresAt) {
		this(channel, payload, headers, expiresAt, Origin.UNKNOWN);
	}

	public LogMessage withOrigin(long origin) {
		return new LogMessage(this.channel, this.payload, this.headers, this.expiresAt, origin);
	}

	@SuppressWarnings("ReferenceEquality")
	public boolean isOmitted() {
		return this == OMITTED;
	}

	public boolean isExpired() {
		return this.expiresAt != NEVER && System.currentTimeMillis() >= this.expiresAt;
	}

	/**
	 * Returns the size of the payload and the headers.
	 * @return the size in bytes
	 */
	public long size() {
		long size = this.payload.length;
		if (!this.headers.isEmpty()) {
			for (Map.Entry<String, String> header : this.headers.entrySet()) {
				size += Text.utf8Length(header.getKey()) + Text.utf8Length(header.getValue());
			}
		}
		return size;
	}

	/**
	 * Estimates the heap that the message keeps alive, as if it shared nothing. Bounds on
	 * memory count this, because it can be many times the {@link #size()}.
	 * @return the weight in bytes
	 */
	public long weight() {
		long weight = OVERHEAD + weight(this.channel) + this.payload.length;
		if (!this.headers.isEmpty()) {
			weight += HEADERS_OVERHEAD;
			for (Map.Entry<String, String> header : this.headers.entrySet()) {
				weight += HEADER_OVERHEAD + weight(header.getKey()) + weight(header.getValue());
			}
		}
		return weight;
	}

	/**
	 * Estimates the heap that a string takes.
	 * @param text the string
	 * @return the weight in bytes
	 */
	public static long weight(String text) {
		for (int i = 0; i < text.length(); i++) {
			if (text.charAt(i) > 0xFF) {
				return STRING_OVERHEAD + 2L * text.length();
			}
		}
		return STRING_OVERHEAD + (long) text.length();
	}

}
