package dev.fastbus.jetstream;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;

import dev.fastbus.Position;
import dev.fastbus.store.LogException;
import org.jspecify.annotations.Nullable;

/**
 * Reads what {@link Encoder} wrote.
 */
final class Decoder {

	private final ByteBuffer buffer;

	Decoder(byte[] bytes, int from) {
		this.buffer = ByteBuffer.wrap(bytes).position(from);
	}

	static Decoder versioned(byte[] bytes) {
		return new Decoder(bytes, 0).version();
	}

	Decoder version() {
		int version = length();
		if (version != Encoder.VERSION) {
			throw new LogException(LogException.Kind.PERMANENT, "JetStream holds data in format " + version
					+ ", and this version of fastbus reads only " + Encoder.VERSION + "; upgrade it", null);
		}
		return this;
	}

	long number() {
		return this.buffer.getLong();
	}

	int length() {
		int value = 0;
		for (int shift = 0;; shift += 7) {
			byte next = this.buffer.get();
			value |= (next & 0x7F) << shift;
			if (next >= 0) {
				return value;
			}
		}
	}

	boolean flag() {
		return length() != 0;
	}

	byte[] bytes() {
		int length = length();
		int from = this.buffer.position();
		this.buffer.position(from + length);
		return Arrays.copyOfRange(this.buffer.array(), from, from + length);
	}

	String text() {
		return new String(bytes(), StandardCharsets.UTF_8);
	}

	UUID id() {
		return new UUID(number(), number());
	}

	Position position() {
		return Position.of(number(), number());
	}

	Instant time() {
		return Instant.ofEpochSecond(number(), this.buffer.getInt());
	}

	Duration duration() {
		return Duration.ofSeconds(number(), this.buffer.getInt());
	}

	Map<String, String> headers() {
		int count = length();
		if (count == 0) {
			return Map.of();
		}
		Map<String, String> headers = new LinkedHashMap<>();
		for (int i = 0; i < count; i++) {
			headers.put(text(), text());
		}
		return Collections.unmodifiableMap(headers);
	}

	<T> @Nullable T optional(Supplier<T> read) {
		return flag() ? read.get() : null;
	}

	<T> List<T> list(Supplier<T> read) {
		int count = length();
		List<T> values = new ArrayList<>(Math.min(count, this.buffer.remaining()));
		for (int i = 0; i < count; i++) {
			values.add(read.get());
		}
		return values;
	}

}
