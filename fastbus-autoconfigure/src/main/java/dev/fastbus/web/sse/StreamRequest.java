package dev.fastbus.web.sse;

import java.util.Map;
import java.util.function.Function;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;

/**
 * What a client asks for, and the headers of the answer.
 *
 * @param pattern the channels
 * @param resume the id of the last event that it has, if any
 */
record StreamRequest(String pattern, @Nullable Position resume) {

	// A proxy that compresses or buffers would hold events back.
	static final Map<String, String> STREAM_HEADERS = Map.of("Content-Type", "text/event-stream;charset=UTF-8",
			"Cache-Control", "no-store, no-transform", "X-Accel-Buffering", "no");

	// A 400 is written directly: an error page would hide the reason, or not be
	// acceptable.
	static final Map<String, String> REFUSAL_HEADERS = Map.of("Content-Type", "text/plain;charset=UTF-8",
			"Cache-Control", "no-store, no-transform", "X-Content-Type-Options", "nosniff");

	/**
	 * Reads a request.
	 * @param pattern the channels
	 * @param headers looks up a header
	 * @param parameters looks up a query parameter
	 * @return the request
	 * @throws IllegalArgumentException with the reason for a 400
	 */
	static StreamRequest parse(String pattern, Function<String, @Nullable String> headers,
			Function<String, @Nullable String> parameters) {
		ChannelPattern.parse(pattern);
		String header = headers.apply("Last-Event-ID");
		boolean inHeader = header != null && !header.isEmpty();
		String id = inHeader ? header : parameters.apply("lastEventId");
		try {
			return new StreamRequest(pattern, (id != null && !id.isEmpty()) ? Position.parse(id) : null);
		}
		catch (IllegalArgumentException ex) {
			throw new IllegalArgumentException("The " + (inHeader ? "Last-Event-ID header" : "lastEventId parameter")
					+ " is not the id of an event. " + ex.getMessage(), ex);
		}
	}

}
