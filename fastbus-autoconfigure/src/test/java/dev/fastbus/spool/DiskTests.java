package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogAppender;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.spool.SpoolTestCase.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * The spool on file systems that differ from a local POSIX one, or that fail.
 */
class DiskTests {

	private static final String SEGMENTFUL = "x".repeat(200_000);

	private final MemoryLog log = new MemoryLog(1 << 24, (batch) -> {
	});

	@TempDir
	Path directory;

	private SpoolOutbox outbox;

	@AfterEach
	void stop() {
		if (this.outbox != null) {
			this.outbox.close(new Drain(Deadline.after(Duration.ZERO), Deadline.after(TIMEOUT)));
			this.outbox.finish();
			this.outbox = null;
		}
	}

	@Test
	void noFileIsOpenWhenItIsDeleted() throws Exception {
		List<Path> refused = new ArrayList<>();
		Disk windows = new LocalDisk() {
			@Override
			public void delete(Path file) throws IOException {
				if (openFiles().contains(file.toRealPath())) {
					refused.add(file);
					throw new FileSystemException(file.toString(), null, "It is being used by another process");
				}
				super.delete(file);
			}
		};
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, false, windows)) {
			bare.append(TestSpools.unit(SEGMENTFUL));
		}
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, false, windows)) {
			bare.append(TestSpools.unit(SEGMENTFUL));
			assertThat(bare.drain()).hasSize(2);
			bare.append(TestSpools.unit(SEGMENTFUL));
			assertThat(bare.drain()).hasSize(1);
		}
		assertThat(refused).isEmpty();
		assertThat(Slot.hasWork(this.directory.resolve("slot-0"))).isFalse();
	}

	@Test
	void segmentThatAScannerHoldsCountsTowardsTheCapUntilItCanBeDeleted() throws Exception {
		AtomicBoolean held = new AtomicBoolean(true);
		start(Fsync.NEVER, this.log, new LocalDisk() {
			@Override
			public void delete(Path file) throws IOException {
				if (held.get()) {
					throw new FileSystemException(file.toString(), null, "It is being used by another process");
				}
				super.delete(file);
			}
		});
		this.outbox.accept(TestSpools.unit(SEGMENTFUL));
		this.outbox.accept(TestSpools.unit(SEGMENTFUL)).await(TIMEOUT);
		assertThat(this.outbox.spoolStatus().size()).isGreaterThan(400_000);
		held.set(false);
		eventually(() -> assertThat(this.outbox.spoolStatus().size()).isZero());
		assertThat(TestSpools.segments(this.directory)).isEmpty();
	}

	@Test
	void fileThatCannotBeOpenedBecauseItIsBeingDeletedNeedsNoFsync() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, false)) {
			bare.append(TestSpools.unit("m"));
			Syncer syncer = new Syncer(bare.spool, (file) -> {
				bare.drain();
				throw new AccessDeniedException(file.toString());
			});
			syncer.syncQuietly();
			assertThat(syncer.failure()).isNull();
		}
	}

	@Test
	void directoryFsyncIsAFailureOnlyWhereItIsKnownToWork() {
		AtomicBoolean refuses = new AtomicBoolean(true);
		start(Fsync.ALWAYS, new TestSpools.NoLog(), new LocalDisk() {
			@Override
			public void syncDirectory(Path directory) throws IOException {
				if (refuses.get()) {
					throw new IOException("Invalid argument");
				}
			}
		});
		this.outbox.accept(TestSpools.unit(SEGMENTFUL));
		assertThat(this.outbox.spoolStatus().diskFailure()).isNull();
		refuses.set(false);
		this.outbox.accept(TestSpools.unit(SEGMENTFUL));
		refuses.set(true);
		assertThatThrownBy(() -> this.outbox.accept(TestSpools.unit(SEGMENTFUL))).hasMessageContaining("fsync failed");
	}

	@Test
	void laterFsyncDoesNotVouchForWhatAnEarlierOneFailedToForce() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, false)) {
			AtomicBoolean fails = new AtomicBoolean(true);
			Syncer syncer = new Syncer(bare.spool, (file) -> {
				if (fails.getAndSet(false)) {
					throw new IOException("Input/output error");
				}
			});
			long first = bare.append(TestSpools.unit("first")).ticket();
			syncer.syncQuietly();
			syncer.sync(bare.append(TestSpools.unit("second")).ticket());
			assertThatThrownBy(() -> syncer.sync(first)).hasMessage("Input/output error");
			assertThat(syncer.failure()).isNotNull();
			bare.drain();
			assertThat(syncer.failure()).isNull();
		}
	}

	@Test
	void periodicFsyncOutlivesAHeapTooFullToLogItsFailure() {
		AtomicInteger fsyncs = new AtomicInteger();
		start(Fsync.PERIODIC, new TestSpools.NoLog(), (file) -> {
			if (fsyncs.incrementAndGet() == 1) {
				throw new Unloggable();
			}
		});
		this.outbox.accept(TestSpools.unit("first"));
		eventually(() -> assertThat(fsyncs).hasPositiveValue());
		this.outbox.accept(TestSpools.unit("second"));
		eventually(() -> assertThat(fsyncs).hasValueGreaterThan(1));
	}

	@Test
	void errorWhileSettlingLosesNoOutcome() throws Exception {
		AtomicBoolean full = new AtomicBoolean(true);
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, false, new LocalDisk() {
			@Override
			public void delete(Path file) throws IOException {
				if (full.getAndSet(false)) {
					throw new OutOfMemoryError("Java heap space");
				}
				super.delete(file);
			}
		})) {
			Receipt first = bare.append(TestSpools.unit(SEGMENTFUL));
			bare.append(TestSpools.unit(SEGMENTFUL));
			assertThatThrownBy(bare::drain).isInstanceOf(OutOfMemoryError.class);
			assertThat(bare.drain()).hasSize(1);
			assertThat(first.await(Duration.ZERO)).isInstanceOf(Outcome.Stored.class);
		}
		assertThat(TestSpools.segments(this.directory)).isEmpty();
	}

	@Test
	void stopHoldsNoFileAndTheNextStartHasWriterIdsOfItsOwn() throws IOException {
		List<UUID> writers = new CopyOnWriteArrayList<>();
		start(Fsync.PERIODIC, new TestSpools.NoLog() {
			@Override
			public AppendResult append(Append append, Deadline deadline) {
				writers.add(append.writer());
				return DiskTests.this.log.append(append, deadline);
			}
		}, Disk.LOCAL);
		SpoolOutbox restarted = this.outbox;
		for (int start = 1; start <= 2; start++) {
			restarted.acceptAndDiscard(TestSpools.unit("lost"), DiscardReason.QUEUE_FULL, new FastbusException("full"));
			restarted.accept(TestSpools.unit("m")).await(TIMEOUT);
			stop();
			Path spool = this.directory.toRealPath();
			assertThat(openFiles()).noneMatch((file) -> file.startsWith(spool));
			this.outbox = restarted;
			restarted.start();
		}
		assertThat(writers).hasSize(4).doesNotHaveDuplicates();
	}

	private void start(Fsync fsync, LogAppender log, Disk disk) {
		Duration often = Duration.ofMillis(5);
		this.outbox = new SpoolOutbox(new SpoolSettings(this.directory, 1 << 20, fsync, often, often),
				TestSpools.context(log, BroadcastObserver.NONE, Duration.ZERO), TestSpools.BUS, disk);
		this.outbox.start();
	}

	private static List<Path> openFiles() throws IOException {
		Path descriptors = Path.of("/proc/self/fd");
		assumeTrue(Files.isDirectory(descriptors));
		List<Path> files = new ArrayList<>();
		for (Path descriptor : SpoolFiles.list(descriptors, Pattern.compile("\\d+"))) {
			try {
				files.add(Files.readSymbolicLink(descriptor));
			}
			catch (NoSuchFileException ignored) {
				// Closed meanwhile.
			}
		}
		return files;
	}

	private static class LocalDisk implements Disk {

		@Override
		public void sync(Path file) throws IOException {
			Disk.LOCAL.sync(file);
		}

	}

	private static final class Unloggable extends IOException {

		private static final long serialVersionUID = 1L;

		@Override
		public String getMessage() {
			throw new OutOfMemoryError("Java heap space");
		}

	}

}
