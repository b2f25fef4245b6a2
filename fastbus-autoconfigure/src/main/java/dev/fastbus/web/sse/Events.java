package dev.fastbus.web.sse;

import java.lang.ref.WeakReference;
import java.util.stream.Stream;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.json.EventJson;
import dev.fastbus.support.PayloadCodec;
import org.jspecify.annotations.Nullable;

/**
 * Makes each kind of event.
 */
final class Events {

	private static final int RECENT_MESSAGES = 1024;

	private final Encoded[] recent = Stream.generate(Encoded::new).limit(RECENT_MESSAGES).toArray(Encoded[]::new);

	private final PayloadCodec codec;

	Events(PayloadCodec codec) {
		this.codec = codec;
	}

	// Shared, so that a large message to a thousand streams is in memory once.
	Event message(ReceivedMessage message) {
		return new Event(null, message.position(),
				this.recent[(int) (message.sequence() % RECENT_MESSAGES)].bytesOf(message));
	}

	Event mapped(@Nullable Object value, Position id) {
		return Event.of(null, json(value), id);
	}

	Event snapshot(@Nullable Object value, Position id) {
		return Event.of("snapshot", json(value), id);
	}

	private byte[] json(@Nullable Object value) {
		return (value != null) ? this.codec.encode(value) : Event.utf8("null");
	}

	static Event gap(Gap gap, @Nullable Position id) {
		return Event.of("gap", EventJson.of(gap), id);
	}

	static Event gap(StreamGap reason, @Nullable Position id) {
		return Event.of("gap", Event.utf8("{\"reason\":\"" + reason + "\"}"), id);
	}

	// It has data because clients differ on whether an event without any moves their id.
	static Event heartbeat(Position id) {
		return Event.of("heartbeat", Event.utf8("{}"), id);
	}

	/**
	 * The reasons for a gap that only a stream has.
	 */
	enum StreamGap {

		NOT_CONNECTED, FILTER_FAILED, MAPPER_FAILED

	}

	private static final class Encoded {

		private @Nullable Position position;

		private WeakReference<byte[]> event = new WeakReference<>(null);

		synchronized byte[] bytesOf(ReceivedMessage message) {
			byte[] bytes = message.position().equals(this.position) ? this.event.get() : null;
			if (bytes == null) {
				bytes = Event.of(null, EventJson.of(message), message.position()).bytes();
				this.event = new WeakReference<>(bytes);
				this.position = message.position();
			}
			return bytes;
		}

	}

}
