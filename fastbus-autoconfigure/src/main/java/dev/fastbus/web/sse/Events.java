package dev.fastbus.web.sse;

import java.io.ByteArrayOutputStream;
import java.lang.ref.WeakReference;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.json.EventJson;
import dev.fastbus.support.PayloadCodec;
import org.jspecify.annotations.Nullable;

/**
 * Writes the {@code text/event-stream} format.
 */
final class Events {

	private static final int RECENT_MESSAGES = 1024;

	private final Slot[] recent = Stream.generate(Slot::new).limit(RECENT_MESSAGES).toArray(Slot[]::new);

	private final PayloadCodec codec;

	Events(PayloadCodec codec) {
		this.codec = codec;
	}

	// Shared, so that a large message to a thousand streams is in memory once.
	byte[] message(ReceivedMessage message) {
		return this.recent[(int) (message.sequence() % RECENT_MESSAGES)].eventFor(message);
	}

	byte[] snapshot(@Nullable Object value, Position id) {
		return event("snapshot", (value != null) ? this.codec.encode(value) : utf8("null"), id);
	}

	static byte[] gap(Gap gap, @Nullable Position id) {
		return event("gap", EventJson.of(gap), id);
	}

	// It has data because clients differ on whether an event without any moves their id.
	static byte[] heartbeat(Position id) {
		return event("heartbeat", utf8("{}"), id);
	}

	static byte[] notConnected(@Nullable Position id) {
		return event("gap", utf8("{\"reason\":\"NOT_CONNECTED\"}"), id);
	}

	// The jitter spreads out the clients of an instance that stops.
	static byte[] opening(Duration leastDelay, byte[] event) {
		long millis = leastDelay.toMillis();
		ByteArrayOutputStream opening = new ByteArrayOutputStream();
		opening.writeBytes(utf8("retry: " + (millis + ThreadLocalRandom.current().nextLong(millis + 1)) + "\n"));
		opening.writeBytes(event);
		return opening.toByteArray();
	}

	static byte[] utf8(String text) {
		return text.getBytes(StandardCharsets.UTF_8);
	}

	// The id comes last, so that no client takes it from an event that was cut short.
	private static byte[] event(@Nullable String type, byte[] json, @Nullable Position id) {
		// In JSON a raw line break is only ever white space, as from a mapper that
		// indents.
		for (int i = 0; i < json.length; i++) {
			if (json[i] == '\n' || json[i] == '\r') {
				json[i] = ' ';
			}
		}
		ByteArrayOutputStream event = new ByteArrayOutputStream(json.length + 64);
		event.writeBytes(utf8((type != null) ? "event: " + type + "\ndata: " : "data: "));
		event.writeBytes(json);
		event.writeBytes(utf8((id != null) ? "\nid: " + id + "\n\n" : "\n\n"));
		return event.toByteArray();
	}

	private static final class Slot {

		private @Nullable Position position;

		private WeakReference<byte[]> event = new WeakReference<>(null);

		synchronized byte[] eventFor(ReceivedMessage message) {
			byte[] bytes = message.position().equals(this.position) ? this.event.get() : null;
			if (bytes == null) {
				bytes = event(null, EventJson.of(message), message.position());
				this.event = new WeakReference<>(bytes);
				this.position = message.position();
			}
			return bytes;
		}

	}

}
