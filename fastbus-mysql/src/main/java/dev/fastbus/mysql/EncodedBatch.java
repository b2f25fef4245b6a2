package dev.fastbus.mysql;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.support.Origin;
import org.jspecify.annotations.Nullable;

/**
 * Messages as the content columns of a row. Numbers are big-endian, and a text is its
 * length in four bytes and then UTF-8. Each message in the body is:
 *
 * <pre>
 * 4 bytes   its channel's index in the list, times 8, plus the flags of what follows
 * 4 bytes   the payload's length, and then the payload
 * 8 bytes   flag 1: the milliseconds that it had left to live when it was sent
 * 8 bytes   flag 2: its origin, if that isn't the batch's
 * 4 bytes   flag 4: the number of headers, and then each name and value
 * </pre>
 *
 * @param weight about the heap that the messages take
 * @param channels see {@link ChannelList}
 * @param offsets where each message begins in the body, and then its end, in 4 bytes each
 * @param body the messages
 */
@SuppressWarnings("ArrayRecordComponent")
record EncodedBatch(long weight, String channels, byte[] offsets, byte[] body) {

	private static final int LIFETIME = 1;

	private static final int ORIGIN = 2;

	private static final int HEADERS = 4;

	private static final int FLAG_BITS = 3;

	// No server takes a larger packet.
	private static final long MAX_BYTES = 1 << 30;

	static EncodedBatch of(LossNotice notice) {
		ChannelList channels = new ChannelList();
		notice.channels().forEach((channel) -> channels.add(channel, 1));
		return new EncodedBatch(notice.channels().stream().mapToLong(LogMessage::weight).sum(), channels.toString(),
				new byte[0], new byte[0]);
	}

	/**
	 * Encodes messages, whose times to live count from now.
	 * @param keepOrigins whether there is no writer to take their origin from
	 */
	static EncodedBatch of(List<LogMessage> messages, boolean keepOrigins) {
		long size = 0;
		long weight = 0;
		for (LogMessage message : messages) {
			size += size(message, flags(message, keepOrigins));
			weight += message.weight();
		}
		if (size > MAX_BYTES) {
			throw new LogException(LogException.Kind.CONTENT,
					"the messages have " + size + " bytes, and one batch holds at most " + MAX_BYTES, null);
		}
		ChannelList channels = new ChannelList();
		ByteBuffer offsets = ByteBuffer.allocate(Integer.BYTES * (messages.size() + 1)).putInt(0);
		ByteBuffer body = ByteBuffer.allocate((int) size);
		long now = System.currentTimeMillis();
		int place = 0;
		for (LogMessage message : messages) {
			write(body, message, channels.add(message.channel(), ++place), flags(message, keepOrigins), now);
			offsets.putInt(body.position());
		}
		return new EncodedBatch(weight, channels.toString(), offsets.array(), body.array());
	}

	private static int flags(LogMessage message, boolean keepOrigins) {
		return ((message.expiresAt() != LogMessage.NEVER) ? LIFETIME : 0)
				| ((keepOrigins && message.origin() != Origin.UNKNOWN) ? ORIGIN : 0)
				| (message.headers().isEmpty() ? 0 : HEADERS);
	}

	private static long size(LogMessage message, int flags) {
		return 2L * Integer.BYTES + message.size() + (long) Long.BYTES * Integer.bitCount(flags & (LIFETIME | ORIGIN))
				+ (((flags & HEADERS) != 0) ? Integer.BYTES * (1 + 2L * message.headers().size()) : 0);
	}

	private static void write(ByteBuffer body, LogMessage message, int channel, int flags, long now) {
		body.putInt(channel << FLAG_BITS | flags);
		put(body, message.payload());
		if ((flags & LIFETIME) != 0) {
			body.putLong(Math.max(0, message.expiresAt()) - now);
		}
		if ((flags & ORIGIN) != 0) {
			body.putLong(message.origin());
		}
		if ((flags & HEADERS) != 0) {
			body.putInt(message.headers().size());
			message.headers().forEach((name, value) -> {
				put(body, name.getBytes(StandardCharsets.UTF_8));
				put(body, value.getBytes(StandardCharsets.UTF_8));
			});
		}
	}

	private static void put(ByteBuffer body, byte[] bytes) {
		body.putInt(bytes.length).put(bytes);
	}

	/**
	 * Decodes the next message of a body, or of a slice of one.
	 * @param channels the batch's channels
	 * @param sentAt when the batch was sent, by this process's clock
	 * @param origin the batch's origin
	 * @return {@code null} if there is no further whole message
	 */
	static @Nullable LogMessage next(ByteBuffer body, List<String> channels, long sentAt, long origin) {
		if (!body.hasRemaining()) {
			return null;
		}
		try {
			int head = body.getInt();
			byte[] payload = bytes(body);
			long expiresAt = ((head & LIFETIME) != 0) ? sentAt + Math.min(body.getLong(), LogMessage.NEVER - sentAt)
					: LogMessage.NEVER;
			long own = ((head & ORIGIN) != 0) ? body.getLong() : origin;
			return new LogMessage(channels.get(head >>> FLAG_BITS), payload,
					((head & HEADERS) != 0) ? headers(body) : Map.of(), expiresAt, own);
		}
		catch (BufferUnderflowException ex) {
			return null;
		}
	}

	private static Map<String, String> headers(ByteBuffer body) {
		Map<String, String> headers = new LinkedHashMap<>();
		for (int left = body.getInt(); left > 0; left--) {
			headers.put(new String(bytes(body), StandardCharsets.UTF_8),
					new String(bytes(body), StandardCharsets.UTF_8));
		}
		return Collections.unmodifiableMap(headers);
	}

	private static byte[] bytes(ByteBuffer body) {
		int length = body.getInt();
		if (length > body.remaining()) {
			throw new BufferUnderflowException();
		}
		byte[] bytes = new byte[length];
		body.get(bytes);
		return bytes;
	}

}
