package dev.fastbus.spool;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

import dev.fastbus.broadcast.Unit;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

/**
 * Reads the good records of one segment in order, in large chunks. It steps over whatever
 * is not one; its caller sees that as missing tickets.
 */
final class SegmentReader implements AutoCloseable {

	private static final int CHUNK = 64 * 1024;

	private final MonotonicClock clock;

	private final SegmentFormat format;

	private final RecordBody bodies = new RecordBody();

	// None if the file is gone, which reads like an empty one.
	private final @Nullable RandomAccessFile file;

	// Holds the file's bytes from the offset, between its position and its limit.
	private ByteBuffer buffer = ByteBuffer.allocate(CHUNK).limit(0);

	private long offset = SegmentFormat.HEADER_SIZE;

	private long after;

	private long epochNanoTime;

	private @Nullable Unit peeked;

	/** Opens a segment for a caller that doesn't ask how old its units are. */
	SegmentReader(Path path, UUID writer) throws IOException {
		this(path, writer, MonotonicClock.SYSTEM);
	}

	SegmentReader(Path path, UUID writer, MonotonicClock clock) throws IOException {
		this.clock = clock;
		this.format = new SegmentFormat(writer);
		this.file = Files.notExists(path) ? null : new RandomAccessFile(path.toFile(), "r");
	}

	/**
	 * Returns the next good unit, again and again until a call asks for a later one.
	 * @param after the unit must begin after this ticket
	 * @param limit where the records end; nothing beyond it is read, as it may yet change
	 * @return the unit, or {@code null} if there is none
	 */
	@Nullable Unit next(long after, long limit) throws IOException {
		if (after < this.after) {
			// The caller has dropped units that it read, and must not find them missing.
			this.offset = SegmentFormat.HEADER_SIZE;
			this.buffer.limit(0);
			this.peeked = null;
		}
		this.after = after;
		if (this.peeked != null && this.peeked.ticket() > after) {
			return this.peeked;
		}
		this.peeked = null;
		while (this.peeked == null && fill(SegmentFormat.FRAME_SIZE, limit)) {
			SegmentFormat.Frame frame = this.format.frameAt(this.buffer, this.buffer.position());
			if (frame == null || !fill((long) SegmentFormat.FRAME_SIZE + frame.length(), limit)) {
				skip(1);
				continue;
			}
			int body = this.buffer.position() + SegmentFormat.FRAME_SIZE;
			if (!this.format.hasBody(frame, this.buffer.array(), body)) {
				// If bytes are missing, the next record begins within this one's length.
				skip(SegmentFormat.FRAME_SIZE);
				continue;
			}
			if (frame.firstTicket() > after) {
				this.peeked = this.bodies.decode(ByteBuffer.wrap(this.buffer.array(), body, frame.length()),
						frame.messages(), frame.lastTicket(), this.epochNanoTime);
			}
			skip(SegmentFormat.FRAME_SIZE + frame.length());
		}
		return this.peeked;
	}

	/**
	 * Returns where the unit that was just returned ends.
	 */
	long offset() {
		return this.offset;
	}

	private void skip(int bytes) {
		this.offset += bytes;
		this.buffer.position(this.buffer.position() + bytes);
		if (this.buffer.capacity() > CHUNK && !this.buffer.hasRemaining()) {
			this.buffer = ByteBuffer.allocate(CHUNK).limit(0);
		}
	}

	private boolean fill(long needed, long limit) throws IOException {
		if (this.buffer.remaining() >= needed) {
			return true;
		}
		if (this.file == null || needed > Math.min(limit - this.offset, Integer.MAX_VALUE)) {
			return false;
		}
		ByteBuffer target = (needed > this.buffer.capacity()) ? ByteBuffer.allocate((int) needed).put(this.buffer)
				: this.buffer.compact();
		this.buffer = target;
		try {
			int end = (int) Math.min(target.capacity(), limit - this.offset);
			this.file.seek(this.offset + target.position());
			while (target.position() < needed) {
				int read = this.file.read(target.array(), target.position(), end - target.position());
				if (read < 0) {
					return false;
				}
				target.position(target.position() + read);
			}
			this.epochNanoTime = this.clock.nanoTime() - TimeUnit.MILLISECONDS.toNanos(System.currentTimeMillis());
			return true;
		}
		finally {
			target.flip();
		}
	}

	@Override
	public void close() {
		try {
			if (this.file != null) {
				this.file.close();
			}
		}
		catch (IOException ignored) {
			// Nothing was written.
		}
	}

}
