package dev.fastbus.spool;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.regex.Pattern;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one start of one process accepted, under one writer id: a directory of segments
 * and a {@link Checkpoint} note. The spool's lock guards its segments.
 */
final class Journal {

	static final Pattern NAME = Pattern.compile("\\d{10}-\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

	private static final Logger logger = LoggerFactory.getLogger(Journal.class);

	private static final int NUMBER_LENGTH = 10;

	final Path directory;

	final UUID writer;

	final Deque<Segment> segments = new ArrayDeque<>();

	/** The note that an earlier process left, or none if this one writes the journal. */
	final @Nullable Checkpoint recovered;

	volatile long lastTicket;

	volatile long settledTicket;

	private @Nullable RandomAccessFile note;

	private boolean noteFails;

	private boolean closed;

	Journal(Path directory, @Nullable Checkpoint recovered) {
		this.directory = directory;
		this.writer = UUID.fromString(SpoolFiles.name(directory).substring(NUMBER_LENGTH + 1));
		this.recovered = recovered;
	}

	/**
	 * Names a journal that sorts after the given ones. It has no files until it needs
	 * them.
	 */
	static Journal after(List<Journal> earlier, Path slot, UUID writer) {
		long last = earlier.isEmpty() ? 0
				: Long.parseLong(SpoolFiles.name(earlier.get(earlier.size() - 1).directory), 0, NUMBER_LENGTH, 10);
		return new Journal(slot.resolve(String.format(Locale.ROOT, "%010d-%s", last + 1, writer)), null);
	}

	long pending() {
		return this.lastTicket - this.settledTicket;
	}

	/**
	 * Creates the directory and the note, whose later versions then need no more space.
	 */
	void create() throws IOException {
		SpoolFiles.createDirectories(this.directory);
		if (this.lastTicket == 0) {
			write(Checkpoint.NONE, false);
		}
	}

	/**
	 * Notes progress. Forwarding goes on if that fails, as it is what frees the disk.
	 */
	synchronized void note(long settled, long refused, boolean unexpected, boolean sync) {
		try {
			if (!this.closed) {
				write(new Checkpoint(settled, this.lastTicket, refused, unexpected), sync);
			}
			this.noteFails = false;
		}
		catch (IOException ex) {
			if (!this.noteFails) {
				logger.warn("Cannot note the progress of {}: {}", this.directory, ex.toString());
			}
			this.noteFails = true;
		}
	}

	private synchronized void write(Checkpoint checkpoint, boolean sync) throws IOException {
		if (this.note == null) {
			this.note = SpoolFiles.open(this.directory.resolve(Checkpoint.FILE));
		}
		this.note.seek(0);
		this.note.write(checkpoint.toBytes());
		if (sync) {
			this.note.getFD().sync();
		}
	}

	/**
	 * Closes the note, and removes the journal if it is done and its segments are gone.
	 */
	synchronized void close() {
		this.closed = true;
		try {
			if (this.note != null) {
				this.note.close();
			}
			if (pending() == 0 && SpoolFiles.list(this.directory, Segment.NAME).isEmpty()) {
				Files.deleteIfExists(this.directory.resolve(SegmentWriter.UNFINISHED));
				Files.deleteIfExists(this.directory.resolve(Checkpoint.FILE));
				Files.deleteIfExists(this.directory);
			}
		}
		catch (IOException ex) {
			logger.warn("Cannot remove {}: {}", this.directory, ex.toString());
		}
	}

}
