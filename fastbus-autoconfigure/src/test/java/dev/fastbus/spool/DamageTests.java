package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.Broadcaster;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

import org.springframework.util.FileSystemUtils;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

class DamageTests extends SpoolTestCase {

	private static final Outcome DAMAGED = new Outcome.Discarded(DiscardReason.SPOOL_DAMAGED);

	@Test
	void damagedRecordIsReportedAndKeptAndItsNeighboursAreStored() throws IOException {
		leaveBehind(List.of("first", "second", "third"));
		Path segment = onlySegment();
		TestSpools.corrupt(segment, "second");
		byte[] damaged = Files.readAllBytes(segment);
		start();
		flush();
		assertThat(stored()).containsExactly("first", "third");
		assertThat(notices()).isOne();
		BroadcastFailure failure = this.instance.awaitFailures(1).get(0);
		assertThat(failure.outcome()).isEqualTo(DAMAGED);
		eventually(() -> assertThat(gauge("damaged.files")).isOne());
		Path kept = status().damagedFiles().get(0);
		assertThat(kept).hasBinaryContent(damaged);
		assertThat(failure.cause()).hasMessageContainingAll("messages 2 to 2", kept.toString());
		Files.delete(kept);
		eventually(() -> assertThat(gauge("damaged.files")).isZero());
	}

	@Test
	void damageIsCountedOnceAlthoughTheHeapIsFullAsItIsNoted() throws IOException {
		leaveBehind(List.of("first", "second", "third"));
		TestSpools.corrupt(onlySegment(), "second");
		AtomicBoolean full = new AtomicBoolean(true);
		AppenderBase<ILoggingEvent> failingOnce = new AppenderBase<>() {

			@Override
			protected void append(ILoggingEvent event) {
				if (full.getAndSet(false)) {
					throw new OutOfMemoryError("Simulated");
				}
			}

		};
		failingOnce.start();
		Logger logger = (Logger) LoggerFactory.getLogger(SpoolSource.class);
		logger.addAppender(failingOnce);
		try {
			start();
			flush();
		}
		finally {
			logger.detachAppender(failingOnce);
		}

		assertThat(full).isFalse();
		assertThat(stored()).containsExactly("first", "third");
		assertThat(this.instance.count("messages.discarded")).isOne();
	}

	@Test
	void tornTailIsNoDamage() throws IOException {
		leaveBehind(texts(2));
		Path segment = onlySegment();
		byte[] bytes = Files.readAllBytes(segment);
		Files.write(segment, Arrays.copyOfRange(bytes, SegmentFormat.HEADER_SIZE, 50), StandardOpenOption.APPEND);
		start();
		flush();
		assertThat(stored()).isEqualTo(texts(2));
		assertThat(this.instance.count("messages.discarded")).isZero();
	}

	@Test
	void missingSegmentsAreReportedWithTheirExactCount() throws IOException {
		leaveBehind(texts(100), "fastbus.spool.max-size=8KB");
		List<Path> segments = TestSpools.segments(this.directory);
		for (int index : new int[] { 0, 2, segments.size() - 1 }) {
			Files.delete(segments.get(index));
		}
		start();
		flush();
		assertThat(stored()).isNotEmpty().isSorted().hasSizeLessThan(100);
		assertThat(this.instance.awaitFailures(100 - stored().size())).hasSize(3);
	}

	@Test
	void spoolCutShortByAPowerLossDoesNotMakeNewMessagesLookStored() throws IOException {
		leaveBehind(List.of("first", "second", "third"));
		Path segment = onlySegment();
		byte[] bytes = Files.readAllBytes(segment);
		start();
		flush();
		stop(this.instance);
		// The disk as it was before any record reached it, while the log has all three.
		Files.createDirectories(segment.getParent());
		Files.write(segment, new SegmentFormat(new Journal(segment.getParent(), null).writer).header(1));
		start().broadcast("orders", "new");
		flush();
		stop(this.instance);
		// And with only the header and half a record.
		Files.createDirectories(segment.getParent());
		Files.write(segment, Arrays.copyOf(bytes, 50));
		start().broadcast("orders", "newer");
		flush();
		assertThat(stored()).containsExactly("first", "second", "third", "new", "newer");
		assertThat(this.instance.count("messages.discarded")).as("what the log has is not lost").isZero();
	}

	@Test
	void fileThatLostItsHeaderIsReportedEvenIfItsFirstMessagesAreStored() throws IOException {
		Broadcaster broadcaster = start();
		broadcaster.broadcast("orders", "stored").await(TIMEOUT);
		cutOff();
		broadcaster.broadcast("orders", "lost");
		stop(this.instance);
		this.proxy.restore();
		Path segment = onlySegment();
		TestSpools.truncate(segment, 0);
		Files.delete(segment.resolveSibling(Checkpoint.FILE));
		start();
		assertThat(this.instance.awaitFailures(1).get(0).cause()).hasMessageContaining("an unknown number");
		eventually(() -> assertThat(notices()).isOne());
	}

	@Test
	void unknownVersionIsRefusedUntouched() throws IOException {
		leaveBehind(texts(2));
		Path segment = onlySegment();
		TestSpools.overwrite(segment, 7, (byte) 2);
		byte[] bytes = Files.readAllBytes(segment);
		start().broadcast("orders", "new");
		flush();
		assertThat(status().refusedSlots().get(this.directory.resolve("slot-0"))).contains("format version 2");
		stop(this.instance);
		assertThat(stored()).containsExactly("new");
		assertThat(segment).hasBinaryContent(bytes);
	}

	@Test
	void segmentThatCannotBeCreatedRejectsTheCall() throws IOException {
		Broadcaster broadcaster = start();
		broadcaster.broadcast("orders", "before").await(TIMEOUT);
		Path obstacle = Files.createDirectories(onlySegment().resolveSibling(SegmentWriter.UNFINISHED).resolve("x"));
		assertUnavailable(() -> broadcaster.broadcast("orders", new byte[100_000]));
		FileSystemUtils.deleteRecursively(obstacle.getParent());
		broadcaster.broadcast("orders", "after");
		flush();
		assertThat(status().diskFailure()).isNull();
		assertThat(stored()).containsExactly("before", "after");
	}

	@Test
	void fullDiskRejectsTheCallAndDamagesNothing() throws InterruptedException {
		assumeTrue(run("mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", this.directory.toString()),
				"needs the right to mount a small file system");
		try {
			Broadcaster broadcaster = start();
			cutOff();
			List<String> accepted = new ArrayList<>();
			assertUnavailable(() -> texts(10_000).forEach((text) -> {
				broadcaster.broadcast("orders", text);
				accepted.add(text);
			}));
			assertThat(accepted).hasSizeGreaterThan(3000);
			stop(this.instance);
			this.proxy.restore();
			Broadcaster restarted = start();
			flush();
			restarted.broadcast("orders", "after");
			accepted.add("after");
			flush();
			stop(this.instance);
			assertThat(stored()).isEqualTo(accepted);
		}
		finally {
			run("umount", "--lazy", this.directory.toString());
		}
	}

	private void assertUnavailable(Runnable call) {
		assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(call::run)
			.matches((ex) -> ex.reason() == Reason.SPOOL_UNAVAILABLE);
		assertThat(status().diskFailure()).isInstanceOf(IOException.class);
	}

	private Path onlySegment() throws IOException {
		return assertThat(TestSpools.segments(this.directory)).singleElement().actual();
	}

	private static boolean run(String... command) throws InterruptedException {
		try {
			Process process = new ProcessBuilder(command).start();
			return process.waitFor(TIMEOUT.toSeconds(), TimeUnit.SECONDS) && process.exitValue() == 0;
		}
		catch (IOException ex) {
			return false;
		}
	}

}
