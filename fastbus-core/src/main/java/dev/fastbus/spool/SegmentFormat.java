package dev.fastbus.spool;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.UUID;
import java.util.zip.CRC32C;

import org.jspecify.annotations.Nullable;

/**
 * The header of a segment and the frames of its records, for one journal. Numbers are
 * big-endian.
 *
 * <pre>
 * header: "FBSP", int version, int messages, int check
 * frame:  long first ticket, int messages, int body length, int body CRC, int check
 * </pre>
 *
 * A frame has a check of its own, so a length is known to be good before it is used. The
 * checks include the journal's random writer id, so neither a payload that looks like a
 * record nor a record of another journal passes for one.
 * <p>
 * The header's count, the <em>mark</em>, is raised after each record and before its call
 * returns. It tells a torn tail, which lies beyond it, from damage.
 * <p>
 * An instance serves one thread at a time.
 */
final class SegmentFormat {

	static final int VERSION = 1;

	static final int HEADER_SIZE = 16;

	static final int MARK_OFFSET = 8;

	static final int FRAME_SIZE = 24;

	private static final int MAGIC = 0x46425350;

	private static final int COUNT = 8;

	private static final int LENGTH = 12;

	private static final int BODY_CRC = 16;

	private static final int CHECK = 20;

	private static final int SALT_SIZE = 16;

	private final CRC32C crc = new CRC32C();

	private final ByteBuffer salted = ByteBuffer.allocate(SALT_SIZE + CHECK);

	SegmentFormat(UUID writer) {
		this.salted.putLong(writer.getMostSignificantBits()).putLong(writer.getLeastSignificantBits());
	}

	byte[] header(long firstTicket) {
		return ByteBuffer.allocate(HEADER_SIZE).putInt(MAGIC).putInt(VERSION).putLong(mark(firstTicket, 0)).array();
	}

	/**
	 * Returns the header's count and its check as one word, which a kill can't tear.
	 */
	long mark(long firstTicket, int messages) {
		this.salted.putLong(SALT_SIZE, firstTicket).putInt(SALT_SIZE + COUNT, messages);
		return ((long) messages << Integer.SIZE) | Integer.toUnsignedLong(saltedCrc(LENGTH));
	}

	/**
	 * Returns how many messages a header vouches for, or -1 if it is damaged.
	 */
	int markedMessages(ByteBuffer header, long firstTicket) {
		if (header.limit() < HEADER_SIZE) {
			return -1;
		}
		int messages = header.getInt(MARK_OFFSET);
		return (header.getLong(MARK_OFFSET) == mark(firstTicket, messages)) ? messages : -1;
	}

	/**
	 * Refuses a header of another version. One that is no header at all is damage, and
	 * its records speak for themselves.
	 */
	static void requireKnownVersion(ByteBuffer header, Path file) throws IOException {
		if (header.limit() >= MARK_OFFSET && header.getInt(0) == MAGIC && header.getInt(Integer.BYTES) != VERSION) {
			throw new IOException(file + " has format version " + header.getInt(Integer.BYTES)
					+ ", and this release of fastbus reads only version " + VERSION);
		}
	}

	/**
	 * Fills in the part of a frame that needs no ticket, and so no lock.
	 */
	static void describeBody(byte[] record, int messages) {
		CRC32C crc = new CRC32C();
		crc.update(record, FRAME_SIZE, record.length - FRAME_SIZE);
		ByteBuffer.wrap(record)
			.putInt(COUNT, messages)
			.putInt(LENGTH, record.length - FRAME_SIZE)
			.putInt(BODY_CRC, (int) crc.getValue());
	}

	void number(byte[] record, long firstTicket) {
		ByteBuffer.wrap(record).putLong(0, firstTicket).putInt(CHECK, check(record, 0));
	}

	/**
	 * Reads the frame at an offset, if there is a good one.
	 */
	@Nullable Frame frameAt(ByteBuffer bytes, int offset) {
		long firstTicket = bytes.getLong(offset);
		int messages = bytes.getInt(offset + COUNT);
		int length = bytes.getInt(offset + LENGTH);
		if (firstTicket < 1 || messages < 1 || length < messages
				|| bytes.getInt(offset + CHECK) != check(bytes.array(), bytes.arrayOffset() + offset)) {
			return null;
		}
		return new Frame(firstTicket, messages, length, bytes.getInt(offset + BODY_CRC));
	}

	boolean hasBody(Frame frame, byte[] bytes, int offset) {
		this.crc.reset();
		this.crc.update(bytes, offset, frame.length());
		return (int) this.crc.getValue() == frame.bodyCrc();
	}

	private int check(byte[] bytes, int offset) {
		this.salted.put(SALT_SIZE, bytes, offset, CHECK);
		return saltedCrc(CHECK);
	}

	private int saltedCrc(int length) {
		this.crc.reset();
		this.crc.update(this.salted.array(), 0, SALT_SIZE + length);
		return (int) this.crc.getValue();
	}

	record Frame(long firstTicket, int messages, int length, int bodyCrc) {

		long lastTicket() {
			return this.firstTicket + this.messages - 1;
		}

	}

}
