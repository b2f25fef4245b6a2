package dev.fastbus.postgres;

import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a message's origin where no writer's id does: in a staged message, in the batch
 * that it is moved to, and in a dead letter.
 */
final class OriginHeader {

	private static final String NAME = "fastbus-origin";

	private OriginHeader() {
	}

	static LogMessage add(LogMessage message) {
		if (message.origin() == Origin.UNKNOWN) {
			return message;
		}
		Map<String, String> headers = new LinkedHashMap<>(message.headers());
		headers.put(NAME, HexFormat.of().toHexDigits(message.origin()));
		return new LogMessage(message.channel(), message.payload(), headers, message.expiresAt());
	}

	/**
	 * Makes a message from what is stored.
	 * @param json its headers, if it has any
	 * @param writer the writer of its batch; without one, the header counts and is hidden
	 */
	static LogMessage read(String channel, byte[] payload, @Nullable String json, long expiresAt,
			@Nullable UUID writer) {
		Map<String, String> headers = (json != null) ? HeaderJson.read(json) : Map.of();
		if (writer != null) {
			return new LogMessage(channel, payload, headers, expiresAt, Origin.of(writer));
		}
		String origin = headers.get(NAME);
		if (origin == null || origin.length() != 2 * Long.BYTES || !origin.chars().allMatch(HexFormat::isHexDigit)) {
			return new LogMessage(channel, payload, headers, expiresAt);
		}
		Map<String, String> others = new LinkedHashMap<>(headers);
		others.remove(NAME);
		return new LogMessage(channel, payload, others.isEmpty() ? Map.of() : Collections.unmodifiableMap(others),
				expiresAt, HexFormat.fromHexDigitsToLong(origin));
	}

}
