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
 * Works out which tickets the runs in a slot should hold. It reads only the headers and
 * each run's last segment, and changes nothing; damage is found when its turn comes.
 */
final class Recovery {

	private Recovery() {
	}

	/**
	 * Reads a slot's runs, oldest first.
	 * @throws IOException also if a segment has an unknown version
	 */
	static List<Run> read(Path slot) throws IOException {
		List<Run> runs = new ArrayList<>();
		for (Path directory : SpoolFiles.list(slot, Run.NAME)) {
			runs.add(readRun(directory));
		}
		return runs;
	}

	private static Run readRun(Path directory) throws IOException {
		Progress note = Progress.read(directory);
		Progress progress = Objects.requireNonNullElse(note, Progress.NONE);
		Run run = new Run(directory, progress);
		ByteBuffer header = ByteBuffer.allocate(0);
		for (Path file : SpoolFiles.list(directory, Segment.NAME)) {
			try (InputStream in = Files.newInputStream(file)) {
				header = ByteBuffer.wrap(in.readNBytes(SegmentFormat.HEADER_SIZE));
			}
			SegmentFormat.requireKnownVersion(header, file);
			long size = Files.size(file);
			Segment segment = new Segment(file, size, size);
			if (!run.segments.isEmpty()) {
				run.segments.getLast().lastTicket = segment.firstTicket - 1;
			}
			run.segments.add(segment);
		}
		run.settledTicket = progress.settled();
		run.lastTicket = Math.max(progress.accepted(), progress.settled());
		if (!run.segments.isEmpty()) {
			findEnd(run, run.segments.getLast(), header);
			run.lastTicket = Math.max(run.lastTicket, run.segments.getLast().lastTicket);
			if (note == null) {
				run.settledTicket = run.segments.getFirst().firstTicket - 1;
			}
		}
		return run;
	}

	/**
	 * The last segment ends with its mark, or with its last good record if a crash left
	 * the mark behind. What lies beyond both is a torn tail, whose call never returned.
	 */
	private static void findEnd(Run run, Segment segment, ByteBuffer header) throws IOException {
		try (SegmentReader reader = new SegmentReader(segment.file, run.writer)) {
			segment.limit = SegmentFormat.HEADER_SIZE;
			Unit unit;
			while ((unit = reader.next(segment.lastTicket, segment.size)) != null) {
				segment.lastTicket = unit.ticket();
				segment.limit = reader.offset();
			}
		}
		int marked = new SegmentFormat(run.writer).markedMessages(header, segment.firstTicket);
		// With no mark, a ticket that no record has stands for whatever may be missing.
		segment.endUnknown = marked < 0;
		segment.lastTicket = segment.endUnknown ? Math.max(segment.lastTicket, run.lastTicket) + 1
				: Math.max(segment.lastTicket, segment.firstTicket - 1 + marked);
	}

}
