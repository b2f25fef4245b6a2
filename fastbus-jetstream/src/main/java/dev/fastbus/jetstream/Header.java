package dev.fastbus.jetstream;

import java.time.Instant;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;

import dev.fastbus.Position;
import dev.fastbus.store.LogRange;
import org.jspecify.annotations.Nullable;

/**
 * The start of every record of the log. It repeats what an append must know of all
 * earlier ones, so the last record is enough to write the next.
 *
 * @param kind what the record is
 * @param before the head before it, which links it to its predecessor
 * @param head the head after it
 * @param time when the last batch was stored
 * @param bytes the total size of all batches so far
 * @param floor where the retained log begins
 * @param keyed the last batch that has idempotency keys
 * @param writer who wrote a batch or was fenced
 * @param state what holds for that writer from now on
 */
record Header(Kind kind, Position before, Position head, Instant time, long bytes, Floor floor, Keyed keyed,
		UUID writer, WriterState state) {

	private static final long MAGIC = 0x66617374_62757300L; // "fastbus"

	private static final UUID NOBODY = new UUID(0, 0);

	static final int SIZE = first(0).toBytes().length;

	/** Begins a history, in which no earlier position is valid, after an offset. */
	static Header first(long offset) {
		Position start = Position.of(0, ThreadLocalRandom.current().nextLong());
		return new Header(Kind.FLOOR, start, start, Instant.MIN, 0, new Floor(offset, start, Instant.MIN, 0),
				Keyed.NONE, NOBODY, WriterState.NEW);
	}

	Header thenFloor(Floor floor) {
		return new Header(Kind.FLOOR, this.head, this.head, this.time, this.bytes, floor, this.keyed, NOBODY,
				WriterState.NEW);
	}

	Header thenFence(UUID writer, WriterState state) {
		return new Header(Kind.FENCE, this.head, this.head, this.time, this.bytes, this.floor, this.keyed, writer,
				state);
	}

	boolean isBatch() {
		return this.kind == Kind.MESSAGES || this.kind == Kind.NOTICE;
	}

	LogRange range() {
		return new LogRange(this.floor.position(), this.head);
	}

	@SuppressWarnings("EnumOrdinal")
	byte[] toBytes() {
		Encoder out = new Encoder(256).number(MAGIC).length(Encoder.VERSION).length(this.kind.ordinal());
		out.position(this.before).position(this.head).time(this.time).number(this.bytes);
		out.number(this.floor.offset()).position(this.floor.position()).time(this.floor.time());
		out.number(this.floor.bytes());
		this.keyed.write(out);
		this.state.write(out.id(this.writer));
		return out.toBytes();
	}

	/** Returns nothing for a message that fastbus did not write. */
	@SuppressWarnings("EnumOrdinal")
	static @Nullable Header read(byte[] bytes) {
		Decoder in = new Decoder(bytes, 0);
		if (bytes.length <= Long.BYTES || in.number() != MAGIC) {
			return null;
		}
		return new Header(Kind.values()[in.version().length()], in.position(), in.position(), in.time(), in.number(),
				new Floor(in.number(), in.position(), in.time(), in.number()), Keyed.read(in), in.id(),
				WriterState.read(in));
	}

	/**
	 * The kinds of record, which are stored by their order. Only batches take sequences.
	 */
	enum Kind {

		MESSAGES, NOTICE, FENCE, FLOOR

	}

	/**
	 * The last record that was trimmed.
	 *
	 * @param offset its offset
	 * @param position the head after it
	 * @param time when the last trimmed batch was stored
	 * @param bytes the total size of all trimmed batches
	 */
	record Floor(long offset, Position position, Instant time, long bytes) {
	}

	/**
	 * A link in the chain of batches that have idempotency keys.
	 *
	 * @param batchId the batch
	 * @param until when its keys and all earlier ones have expired, in epoch milliseconds
	 */
	record Keyed(long batchId, long until) {

		static final Keyed NONE = new Keyed(0, 0);

		void write(Encoder out) {
			out.number(this.batchId).number(this.until);
		}

		static Keyed read(Decoder in) {
			return new Keyed(in.number(), in.number());
		}

	}

}
