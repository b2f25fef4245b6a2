package dev.fastbus.spool;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Appends to one segment. Its space is written with zeros first, so a full disk is an
 * exception at creation and never half a record.
 * <p>
 * Records then go through a shared mapping where that is safe. A store into one is in the
 * kernel's hands like a write, so it survives a kill, at about an eighth of the cost.
 */
final class SegmentWriter {

	static final String UNFINISHED = "next.tmp";

	private static final Logger logger = LoggerFactory.getLogger(SegmentWriter.class);

	private static final byte[] ZEROS = new byte[64 * 1024];

	private final Segment segment;

	private final SegmentFormat format;

	private final RandomAccessFile file;

	private final @Nullable ByteBuffer mapping;

	private SegmentWriter(Segment segment, SegmentFormat format, boolean map) throws IOException {
		this.segment = segment;
		this.format = format;
		this.mapping = map ? SpoolFiles.map(segment.file, (int) segment.size) : null;
		this.file = SpoolFiles.open(segment.file);
	}

	static SegmentWriter create(Journal journal, int size, boolean map) throws IOException {
		SegmentFormat format = new SegmentFormat(journal.writer);
		Segment segment = new Segment(Segment.fileOf(journal.directory, journal.lastTicket + 1),
				SegmentFormat.HEADER_SIZE, size);
		// Under another name until it is whole, so that a kill leaves no false damage.
		Path unfinished = journal.directory.resolve(UNFINISHED);
		try {
			try (RandomAccessFile file = SpoolFiles.open(unfinished)) {
				for (int written = 0; written < size; written += ZEROS.length) {
					file.write(ZEROS, 0, Math.min(ZEROS.length, size - written));
				}
				file.seek(0);
				file.write(format.header(segment.firstTicket));
			}
			Files.move(unfinished, segment.file, StandardCopyOption.ATOMIC_MOVE);
			return new SegmentWriter(segment, format, map);
		}
		catch (IOException ex) {
			Files.deleteIfExists(unfinished);
			Files.deleteIfExists(segment.file);
			throw ex;
		}
	}

	Segment segment() {
		return this.segment;
	}

	boolean hasRoomFor(byte[] record) {
		return this.segment.limit + record.length <= this.segment.size;
	}

	/**
	 * Numbers and appends a record. After a failure, only {@link #seal} may follow.
	 */
	void append(byte[] record, int messages) throws IOException {
		Segment segment = this.segment;
		long lastTicket = segment.lastTicket + messages;
		this.format.number(record, segment.lastTicket + 1);
		long mark = this.format.mark(segment.firstTicket, (int) (lastTicket - segment.firstTicket + 1));
		if (this.mapping != null) {
			this.mapping.put((int) segment.limit, record);
			// A kill must never find the mark ahead of its record.
			VarHandle.storeStoreFence();
			this.mapping.putLong(SegmentFormat.MARK_OFFSET, mark);
		}
		else {
			this.file.seek(segment.limit);
			this.file.write(record);
			this.file.seek(SegmentFormat.MARK_OFFSET);
			this.file.write(ByteBuffer.allocate(Long.BYTES).putLong(mark).array());
		}
		segment.limit += record.length;
		segment.lastTicket = lastTicket;
	}

	/**
	 * Closes the file and gives back its unused room.
	 */
	void seal() {
		try (RandomAccessFile file = this.file) {
			file.setLength(this.segment.limit);
			this.segment.size = this.segment.limit;
		}
		catch (IOException ex) {
			logger.warn("Cannot trim {}: {}", this.segment.file, ex.toString());
		}
	}

}
