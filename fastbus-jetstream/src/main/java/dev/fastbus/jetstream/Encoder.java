package dev.fastbus.jetstream;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;

import dev.fastbus.Position;
import org.jspecify.annotations.Nullable;

/**
 * Writes the values that {@link Decoder} reads. Numbers are big-endian, and a length
 * takes seven bits a byte.
 */
final class Encoder {

	/** The version of the format, with which every stored value begins. */
	static final int VERSION = 1;

	private ByteBuffer buffer;

	Encoder(int expectedSize) {
		this.buffer = ByteBuffer.allocate(expectedSize);
	}

	static Encoder versioned() {
		return new Encoder(256).length(VERSION);
	}

	Encoder number(long value) {
		room(Long.BYTES).putLong(value);
		return this;
	}

	Encoder length(int value) {
		ByteBuffer out = room(5);
		int rest = value;
		for (; (rest & ~0x7F) != 0; rest >>>= 7) {
			out.put((byte) (rest | 0x80));
		}
		out.put((byte) rest);
		return this;
	}

	Encoder flag(boolean value) {
		return length(value ? 1 : 0);
	}

	Encoder raw(byte[] bytes) {
		room(bytes.length).put(bytes);
		return this;
	}

	Encoder bytes(byte[] bytes) {
		return length(bytes.length).raw(bytes);
	}

	Encoder text(String text) {
		return bytes(text.getBytes(StandardCharsets.UTF_8));
	}

	Encoder id(UUID id) {
		return number(id.getMostSignificantBits()).number(id.getLeastSignificantBits());
	}

	Encoder position(Position position) {
		return number(position.sequence()).number(position.batchId());
	}

	Encoder time(Instant time) {
		room(Long.BYTES + Integer.BYTES).putLong(time.getEpochSecond()).putInt(time.getNano());
		return this;
	}

	Encoder duration(Duration duration) {
		room(Long.BYTES + Integer.BYTES).putLong(duration.toSeconds()).putInt(duration.toNanosPart());
		return this;
	}

	Encoder headers(Map<String, String> headers) {
		return list(headers.entrySet(), (header) -> text(header.getKey()).text(header.getValue()));
	}

	<T> Encoder optional(@Nullable T value, Consumer<T> write) {
		flag(value != null);
		if (value != null) {
			write.accept(value);
		}
		return this;
	}

	<T> Encoder list(Collection<T> values, Consumer<T> write) {
		length(values.size());
		values.forEach(write);
		return this;
	}

	byte[] toBytes() {
		return Arrays.copyOf(this.buffer.array(), this.buffer.position());
	}

	private ByteBuffer room(int bytes) {
		if (this.buffer.remaining() < bytes) {
			this.buffer = ByteBuffer.allocate(Math.max(2 * this.buffer.capacity(), this.buffer.position() + bytes))
				.put(this.buffer.flip());
		}
		return this.buffer;
	}

}
