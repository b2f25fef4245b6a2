package dev.fastbus.log;

import java.util.Map;

/**
 * A validated, encoded message. Nobody changes the payload array.
 *
 * @param channel the channel
 * @param payload the payload
 * @param headers the headers, immutable
 * @param expiresAt when its time to live ends, in epoch milliseconds of this process's
 * clock, or {@link #NEVER}; a log converts to and from its own clock
 */
@SuppressWarnings("ArrayRecordComponent")
public record LogMessage(String channel, byte[] payload, Map<String, String> headers, long expiresAt) {

	/** The expiry of a message with no time to live. */
	public static final long NEVER = Long.MAX_VALUE;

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

}
