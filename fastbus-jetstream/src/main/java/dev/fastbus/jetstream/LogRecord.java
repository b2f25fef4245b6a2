package dev.fastbus.jetstream;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Header.Keyed;
import dev.fastbus.jetstream.Header.Kind;
import dev.fastbus.store.Append;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Origin;

/**
 * One message of the log's stream: a {@link Header}, and for a batch its keys and then
 * its messages or notice.
 *
 * @param offset its number in the stream
 * @param header its header
 * @param bytes all of it, or only the header if it is known by hearsay
 */
@SuppressWarnings("ArrayRecordComponent")
record LogRecord(long offset, Header header, byte[] bytes) {

	private static final long OFFSET_BITS = 0xFFFF_FFFFL;

	private static final int KEYED_SIZE = 2 * Long.BYTES;

	/** Half of a batch's id is random. The other half finds its record with no search. */
	static long newBatchId(long offset) {
		return (ThreadLocalRandom.current().nextLong() & ~OFFSET_BITS) | (offset & OFFSET_BITS);
	}

	/** Returns the offset, at or before this one, that a batch's id names. */
	long offsetOf(long batchId) {
		return this.offset - ((this.offset - batchId) & OFFSET_BITS);
	}

	/**
	 * Encodes a batch, and leaves room for what depends on its place.
	 * @param lead how far the server's clock is ahead of this process's
	 */
	static byte[] encode(Append append, List<KeyTable.Key> keys, long lead) {
		int size = Header.SIZE + 256;
		for (LogMessage message : append.messages()) {
			size += message.payload().length + 8;
		}
		Encoder out = new Encoder(size).raw(new byte[Header.SIZE + KEYED_SIZE]);
		out.list(keys, (key) -> out.id(key.digest()).length(key.index()).number(key.until()));
		LossNotice notice = append.notice();
		if (notice != null) {
			return out.list(notice.channels(), out::text).toBytes();
		}
		Map<String, Integer> channels = new HashMap<>();
		return out.list(append.messages(), (message) -> {
			// A channel is named once, and after that known by its number.
			Integer known = channels.get(message.channel());
			if (known != null) {
				out.length(known);
			}
			else {
				out.length(channels.size()).text(message.channel());
				channels.put(message.channel(), channels.size());
			}
			out.bytes(message.payload()).headers(message.headers());
			out.optional((message.expiresAt() != LogMessage.NEVER) ? shift(message.expiresAt(), lead) : null,
					out::number);
		}).toBytes();
	}

	/** Fills in the room that {@link #encode} left. */
	static void place(byte[] bytes, Header header, Keyed keyedBefore) {
		Encoder out = new Encoder(Header.SIZE + KEYED_SIZE).raw(header.toBytes());
		keyedBefore.write(out);
		System.arraycopy(out.toBytes(), 0, bytes, 0, Header.SIZE + KEYED_SIZE);
	}

	/** Adds to a time, short of overflow and of "never". */
	static long shift(long millis, long by) {
		return (by > 0 && millis >= LogMessage.NEVER - by) ? LogMessage.NEVER - 1 : millis + by;
	}

	boolean isWhole() {
		return !this.header.isBatch() || this.bytes.length > Header.SIZE;
	}

	/** Returns what it adds to the log's size. */
	long size() {
		return this.header.isBatch() ? this.bytes.length : 0;
	}

	boolean holds(Position position) {
		return position.batchId() == this.header.head().batchId()
				&& position.sequence() > this.header.before().sequence()
				&& position.sequence() <= this.header.head().sequence();
	}

	boolean hasKeys() {
		return this.header.isBatch() && this.header.keyed().batchId() == this.header.head().batchId();
	}

	KeyTable.Claims claims() {
		Decoder in = new Decoder(this.bytes, Header.SIZE);
		return new KeyTable.Claims(this.header.keyed(), Keyed.read(in), in.list(() -> new KeyTable.Claim(in.id(),
				Position.of(firstSequence() + in.length(), this.header.head().batchId()), in.number())));
	}

	StoredBatch toBatch(long lead) {
		Decoder in = new Decoder(this.bytes, Header.SIZE + KEYED_SIZE);
		in.list(() -> new KeyTable.Key(in.id(), in.length(), in.number()));
		boolean notice = this.header.kind() == Kind.NOTICE;
		return new StoredBatch(firstSequence(), this.header.head().batchId(), this.header.time(),
				notice ? List.of() : messages(in, lead), notice ? new LossNotice(Set.copyOf(in.list(in::text))) : null,
				size());
	}

	private List<LogMessage> messages(Decoder in, long lead) {
		long origin = Origin.of(this.header.writer());
		List<String> channels = new ArrayList<>();
		return in.list(() -> {
			int channel = in.length();
			if (channel == channels.size()) {
				channels.add(in.text());
			}
			return new LogMessage(channels.get(channel), in.bytes(), in.headers(),
					in.flag() ? shift(in.number(), -lead) : LogMessage.NEVER, origin);
		});
	}

	private long firstSequence() {
		return this.header.before().sequence() + 1;
	}

}
