package dev.fastbus.spool;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

/**
 * A unit as the body of a record.
 *
 * <pre>
 * body:        long accepted at, byte flags, [text key], [int n, n expectations], messages
 * expectation: text channel (empty for the whole bus), long sequence
 * message:     text channel, byte flags, [long expires at], [int n, n pairs of text], bytes payload
 * text, bytes: int length, then UTF-8 or the bytes
 * </pre>
 *
 * Times are epoch milliseconds. An instance decodes for one thread at a time.
 */
final class RecordBody {

	private static final int TEXT = 1;

	private static final int KEY = 2;

	private static final int EXPECTATIONS = 4;

	private static final int EXPIRES = 1;

	private static final int HEADERS = 2;

	// Neighbours mostly share a channel, and then share its string.
	private byte[] channelBytes = {};

	private String channel = "";

	/**
	 * Returns a whole record that lacks only its ticket.
	 * @param size its {@link #recordSize}
	 */
	static byte[] encode(Unit unit, int size, long acceptedAt) {
		ByteBuffer out = ByteBuffer.allocate(size).position(SegmentFormat.FRAME_SIZE);
		String key = unit.conditions().key();
		List<Expectation> expectations = unit.conditions().expectations();
		out.putLong(acceptedAt);
		out.put((byte) (flag(unit.isText(), TEXT) | flag(key != null, KEY)
				| flag(!expectations.isEmpty(), EXPECTATIONS)));
		if (key != null) {
			put(out, key);
		}
		if (!expectations.isEmpty()) {
			out.putInt(expectations.size());
			for (Expectation expectation : expectations) {
				put(out, Objects.requireNonNullElse(expectation.channel(), ""));
				out.putLong(expectation.sequence());
			}
		}
		for (int i = 0; i < unit.count(); i++) {
			put(out, unit.message(i));
		}
		SegmentFormat.describeBody(out.array(), unit.count());
		return out.array();
	}

	static long recordSize(Unit unit) {
		long size = SegmentFormat.FRAME_SIZE + Long.BYTES + 1 + unit.size();
		String key = unit.conditions().key();
		if (key != null) {
			size += size(key);
		}
		if (!unit.conditions().expectations().isEmpty()) {
			size += Integer.BYTES;
			for (Expectation expectation : unit.conditions().expectations()) {
				size += size(Objects.requireNonNullElse(expectation.channel(), "")) + Long.BYTES;
			}
		}
		for (int i = 0; i < unit.count(); i++) {
			LogMessage message = unit.message(i);
			size += size(message.channel()) + 1 + Integer.BYTES;
			size += (message.expiresAt() != LogMessage.NEVER) ? Long.BYTES : 0;
			size += message.headers().isEmpty() ? 0 : Integer.BYTES * (1 + 2L * message.headers().size());
		}
		return size;
	}

	/**
	 * Decodes a body.
	 * @param epochNanoTime the value that the monotonic clock had at the epoch
	 * @return the unit with its ticket, or {@code null} if the bytes are no such body
	 */
	@Nullable Unit decode(ByteBuffer in, int count, long ticket, long epochNanoTime) {
		try {
			long acceptedAt = in.getLong();
			int flags = in.get();
			Unit.Conditions conditions = ((flags & (KEY | EXPECTATIONS)) != 0) ? conditions(in, flags)
					: Unit.Conditions.NONE;
			Unit unit = new Unit(messages(in, count), (flags & TEXT) != 0, conditions);
			unit.accepted(ticket, epochNanoTime + TimeUnit.MILLISECONDS.toNanos(acceptedAt));
			return in.hasRemaining() ? null : unit;
		}
		catch (BufferUnderflowException ex) {
			return null;
		}
	}

	private static void put(ByteBuffer out, LogMessage message) {
		boolean expires = message.expiresAt() != LogMessage.NEVER;
		put(out, message.channel());
		out.put((byte) (flag(expires, EXPIRES) | flag(!message.headers().isEmpty(), HEADERS)));
		if (expires) {
			out.putLong(message.expiresAt());
		}
		if (!message.headers().isEmpty()) {
			out.putInt(message.headers().size());
			message.headers().forEach((name, value) -> {
				put(out, name);
				put(out, value);
			});
		}
		out.putInt(message.payload().length).put(message.payload());
	}

	private static void put(ByteBuffer out, String text) {
		byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
		out.putInt(bytes.length).put(bytes);
	}

	private static long size(String text) {
		return Integer.BYTES + (long) text.getBytes(StandardCharsets.UTF_8).length;
	}

	private static int flag(boolean set, int flag) {
		return set ? flag : 0;
	}

	private static Unit.Conditions conditions(ByteBuffer in, int flags) {
		String key = ((flags & KEY) != 0) ? text(in) : null;
		List<Expectation> expectations = new ArrayList<>(0);
		for (int left = ((flags & EXPECTATIONS) != 0) ? length(in) : 0; left > 0; left--) {
			String channel = text(in);
			expectations.add(new Expectation(channel.isEmpty() ? null : channel, in.getLong()));
		}
		return new Unit.Conditions(key, expectations);
	}

	private List<LogMessage> messages(ByteBuffer in, int count) {
		if (count == 1) {
			return List.of(message(in));
		}
		List<LogMessage> messages = new ArrayList<>();
		while (messages.size() < count) {
			messages.add(message(in));
		}
		return messages;
	}

	private LogMessage message(ByteBuffer in) {
		String channel = channel(in);
		int flags = in.get();
		long expiresAt = ((flags & EXPIRES) != 0) ? in.getLong() : LogMessage.NEVER;
		Map<String, String> headers = ((flags & HEADERS) != 0) ? headers(in) : Map.of();
		return new LogMessage(channel, bytes(in), headers, expiresAt);
	}

	private String channel(ByteBuffer in) {
		byte[] bytes = bytes(in);
		if (!Arrays.equals(bytes, this.channelBytes)) {
			this.channelBytes = bytes;
			this.channel = new String(bytes, StandardCharsets.UTF_8);
		}
		return this.channel;
	}

	private static Map<String, String> headers(ByteBuffer in) {
		Map<String, String> headers = new LinkedHashMap<>();
		for (int left = length(in); left > 0; left--) {
			headers.put(text(in), text(in));
		}
		return Collections.unmodifiableMap(headers);
	}

	private static String text(ByteBuffer in) {
		return new String(bytes(in), StandardCharsets.UTF_8);
	}

	private static byte[] bytes(ByteBuffer in) {
		byte[] bytes = new byte[length(in)];
		in.get(bytes);
		return bytes;
	}

	private static int length(ByteBuffer in) {
		int length = in.getInt();
		if (length < 0 || length > in.remaining()) {
			throw new BufferUnderflowException();
		}
		return length;
	}

}
