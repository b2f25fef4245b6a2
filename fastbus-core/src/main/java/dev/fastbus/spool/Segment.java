package dev.fastbus.spool;

import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Pattern;

import org.jspecify.annotations.Nullable;

/**
 * One file of a journal, named after its first ticket. The spool's lock guards what
 * changes.
 */
final class Segment {

	static final Pattern NAME = Pattern.compile("0\\d{18}\\.segment");

	final Path file;

	final long firstTicket;

	/** The last ticket that it should hold. */
	long lastTicket;

	/** Where its records end. */
	long limit;

	/** The size of the file, with the room that is not used yet. */
	long size;

	/** Whether it is known to be damaged, with no way to tell where it ended. */
	boolean endUnknown;

	/** Its open reader, as Windows deletes no file that is open. */
	volatile @Nullable SegmentReader reader;

	Segment(Path file, long limit, long size) {
		this.file = file;
		this.firstTicket = Long.parseLong(SpoolFiles.name(file), 0, 19, 10);
		this.lastTicket = this.firstTicket - 1;
		this.limit = limit;
		this.size = size;
	}

	static Path fileOf(Path journal, long firstTicket) {
		return journal.resolve(String.format(Locale.ROOT, "%019d.segment", firstTicket));
	}

}
