package dev.fastbus.spool;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

import dev.fastbus.Bus;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Outcomes;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;

import static dev.fastbus.TestInstance.TIMEOUT;

/**
 * Spools with no Spring around them, and their files.
 */
final class TestSpools {

	static final Limits BATCH = new Limits(8000, 1 << 20);

	static final LogIdentity BUS = LogIdentity.random();

	private TestSpools() {
	}

	static SendContext context(LogAppender log, BroadcastObserver observer, Duration linger) {
		Limits queue = new Limits(100_000, 64 << 20);
		BroadcastSettings settings = new BroadcastSettings(BATCH, linger, queue, TIMEOUT, TIMEOUT,
				new BroadcastSettings.Retry(1, TIMEOUT, new Backoff(Duration.ofMillis(10), Duration.ofMillis(50))),
				Duration.ofMillis(50), TIMEOUT);
		return new SendContext(log, new Origin(), settings, MonotonicClock.SYSTEM, observer,
				new Outcomes(Bus.DEFAULT_NAME, List::of, observer, queue), new ReceiptCallbacks());
	}

	static Unit unit(String... texts) {
		return new Unit(Stream.of(texts)
			.map((text) -> new LogMessage("orders", text.getBytes(StandardCharsets.UTF_8), Map.of(), LogMessage.NEVER))
			.toList(), true, Unit.Conditions.NONE);
	}

	static byte[] record(Unit unit, long acceptedAt) {
		return RecordBody.encode(unit, (int) RecordBody.recordSize(unit), acceptedAt);
	}

	static List<String> texts(List<Unit> units) {
		return units.stream()
			.flatMap((unit) -> unit.messages().stream())
			.map((message) -> new String(message.payload(), StandardCharsets.UTF_8))
			.toList();
	}

	static List<Path> segments(Path directory) throws IOException {
		try (Stream<Path> files = Files.walk(directory)) {
			return files.filter((file) -> Segment.NAME.matcher(SpoolFiles.name(file)).matches()).sorted().toList();
		}
	}

	/** Flips a bit in the first place where a file holds some text. */
	static void corrupt(Path file, String text) throws IOException {
		long offset = Files.readString(file, StandardCharsets.ISO_8859_1).indexOf(text);
		overwrite(file, offset, (byte) (text.charAt(0) ^ 1));
	}

	static void overwrite(Path file, long offset, byte... bytes) throws IOException {
		try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
			out.seek(offset);
			out.write(bytes);
		}
	}

	static void truncate(Path file, long size) throws IOException {
		try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
			out.setLength(size);
		}
	}

	/**
	 * A log that never stores anything, for tests of the files alone.
	 */
	static class NoLog implements LogAppender {

		@Override
		public AppendResult append(Append append, Deadline deadline) {
			throw new LogException(LogException.Kind.TRANSIENT, "away", null);
		}

		@Override
		public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
			return new Fence(generation + 1, null);
		}

	}

}
