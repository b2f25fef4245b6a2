package dev.fastbus.spool;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.zip.CRC32C;

import org.jspecify.annotations.Nullable;

/**
 * The spool's note of how far a journal has come. It may be stale or missing after a
 * crash, and then the log's answer makes up for it.
 *
 * @param settled the last ticket that has an outcome
 * @param accepted the last ticket given out, which shows if the last segments go missing
 * @param refused the ticket of the last unit that the log refused, or 0
 * @param unexpected whether that was for a failed expectation rather than its content
 */
record Checkpoint(long settled, long accepted, long refused, boolean unexpected) {

	static final String FILE = "progress";

	static final Checkpoint NONE = new Checkpoint(0, 0, 0, false);

	private static final int CHECKED = 3 * Long.BYTES + 1;

	private static final int SIZE = CHECKED + Integer.BYTES;

	static @Nullable Checkpoint read(Path journal) throws IOException {
		try (InputStream file = Files.newInputStream(journal.resolve(FILE))) {
			ByteBuffer in = ByteBuffer.wrap(file.readNBytes(SIZE));
			if (in.limit() < SIZE || in.getInt(CHECKED) != crc(in)) {
				return null;
			}
			return new Checkpoint(in.getLong(), in.getLong(), in.getLong(), in.get() != 0);
		}
		catch (NoSuchFileException ex) {
			return null;
		}
	}

	byte[] toBytes() {
		ByteBuffer out = ByteBuffer.allocate(SIZE);
		out.putLong(this.settled).putLong(this.accepted).putLong(this.refused).put((byte) (this.unexpected ? 1 : 0));
		return out.putInt(crc(out)).array();
	}

	private static int crc(ByteBuffer bytes) {
		CRC32C crc = new CRC32C();
		crc.update(bytes.slice(0, CHECKED));
		return (int) crc.getValue();
	}

}
