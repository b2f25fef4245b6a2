package dev.fastbus.spool;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

import dev.fastbus.broadcast.Unit;

/**
 * Works out which tickets the journals in a slot should hold. It reads only the headers
 * and each journal's last segment, and changes nothing; damage is found when its turn
 * comes.
 */
final class Recovery {

	private Recovery() {
	}

	/**
	 * Reads a slot's journals, oldest first.
	 * @throws IOException also if a segment has an unknown version
	 */
	static List<Journal> read(Path slot) throws IOException {
		List<Journal> journals = new ArrayList<>();
		for (Path directory : SpoolFiles.list(slot, Journal.NAME)) {
			journals.add(readJournal(directory));
		}
		return journals;
	}

	private static Journal readJournal(Path directory) throws IOException {
		Checkpoint note = Checkpoint.read(directory);
		Checkpoint checkpoint = Objects.requireNonNullElse(note, Checkpoint.NONE);
		Journal journal = new Journal(directory, checkpoint);
		ByteBuffer header = ByteBuffer.allocate(0);
		for (Path file : SpoolFiles.list(directory, Segment.NAME)) {
			try (InputStream in = Files.newInputStream(file)) {
				header = ByteBuffer.wrap(in.readNBytes(SegmentFormat.HEADER_SIZE));
			}
			SegmentFormat.requireKnownVersion(header, file);
			long size = Files.size(file);
			Segment segment = new Segment(file, size, size);
			if (!journal.segments.isEmpty()) {
				journal.segments.getLast().lastTicket = segment.firstTicket - 1;
			}
			journal.segments.add(segment);
		}
		journal.settledTicket = checkpoint.settled();
		journal.lastTicket = Math.max(checkpoint.accepted(), checkpoint.settled());
		if (!journal.segments.isEmpty()) {
			findEnd(journal, journal.segments.getLast(), header);
			journal.lastTicket = Math.max(journal.lastTicket, journal.segments.getLast().lastTicket);
			if (note == null) {
				journal.settledTicket = journal.segments.getFirst().firstTicket - 1;
			}
		}
		return journal;
	}

	/**
	 * The last segment ends with its mark, or with its last good record if a crash left
	 * the mark behind. What lies beyond both is a torn tail, whose call never returned.
	 */
	private static void findEnd(Journal journal, Segment segment, ByteBuffer header) throws IOException {
		try (SegmentReader reader = new SegmentReader(segment.file, journal.writer)) {
			segment.limit = SegmentFormat.HEADER_SIZE;
			Unit unit;
			while ((unit = reader.next(segment.lastTicket, segment.size)) != null) {
				segment.lastTicket = unit.ticket();
				segment.limit = reader.offset();
			}
		}
		int marked = new SegmentFormat(journal.writer).markedMessages(header, segment.firstTicket);
		// With no mark, a ticket that no record has stands for whatever may be missing.
		segment.endUnknown = marked < 0;
		segment.lastTicket = segment.endUnknown ? Math.max(segment.lastTicket, journal.lastTicket) + 1
				: Math.max(segment.lastTicket, segment.firstTicket - 1 + marked);
	}

}
