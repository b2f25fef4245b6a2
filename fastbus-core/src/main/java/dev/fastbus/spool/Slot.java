package dev.fastbus.spool;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A subdirectory of the spool, locked for this process. The operating system releases the
 * lock however the process ends.
 */
final class Slot {

	static final Pattern NAME = Pattern.compile("slot-\\d+");

	static final String DAMAGED = "damaged";

	private static final Logger logger = LoggerFactory.getLogger(Slot.class);

	private static final String NOTICE_OWED = "notice-owed";

	// Closing any descriptor of a file drops all of a process's POSIX locks on it. So
	// every context in this JVM goes through one channel for each lock file.
	private static final Map<Path, FileChannel> LOCK_FILES = new HashMap<>();

	private final Path directory;

	private final Path lockFile;

	private final Disk disk;

	private volatile boolean unlocked;

	private Slot(Path directory, Path lockFile, Disk disk) {
		this.directory = directory;
		this.lockFile = lockFile;
		this.disk = disk;
	}

	/**
	 * Creates a slot if need be, and locks it.
	 * @return the slot, or {@code null} if it is in use
	 */
	static @Nullable Slot tryLock(Path directory, Disk disk) throws IOException {
		SpoolFiles.createDirectories(directory);
		Path lockFile = directory.toRealPath().resolve("lock");
		Slot slot = new Slot(directory, lockFile, disk);
		synchronized (LOCK_FILES) {
			FileChannel channel = LOCK_FILES.get(lockFile);
			if (channel == null) {
				SpoolFiles.createIfAbsent(lockFile);
				channel = FileChannel.open(lockFile, StandardOpenOption.WRITE);
				LOCK_FILES.put(lockFile, channel);
			}
			try {
				if (channel.tryLock() != null) {
					return slot;
				}
			}
			catch (OverlappingFileLockException ex) {
				return null;
			}
			catch (IOException ex) {
				close(lockFile);
				throw ex;
			}
			close(lockFile);
			return null;
		}
	}

	/**
	 * Tells, without locking it, whether a slot holds anything to forward.
	 */
	static boolean hasWork(Path directory) throws IOException {
		return !SpoolFiles.list(directory, Journal.NAME).isEmpty() || Files.exists(directory.resolve(NOTICE_OWED));
	}

	Path directory() {
		return this.directory;
	}

	void write(Label label) throws IOException {
		if (!this.unlocked) {
			label.write(this.directory);
		}
	}

	boolean owesNotice() {
		return Files.exists(this.directory.resolve(NOTICE_OWED));
	}

	/**
	 * Records whether receivers have yet to be told of a loss, for whoever comes next.
	 */
	void setOwesNotice(boolean owed, boolean sync) {
		try {
			if (!owed) {
				Files.deleteIfExists(this.directory.resolve(NOTICE_OWED));
				return;
			}
			SpoolFiles.createIfAbsent(this.directory.resolve(NOTICE_OWED));
			if (sync) {
				this.disk.syncDirectory(this.directory);
			}
		}
		catch (IOException ex) {
			logger.warn("Cannot update {}: {}", this.directory.resolve(NOTICE_OWED), ex.toString());
		}
	}

	/**
	 * Gives a segment a second name among the damaged files, so that it stays when its
	 * good records have been forwarded.
	 * @return that name, or {@code null} if the file is gone
	 */
	@Nullable Path setAside(Segment segment) throws IOException {
		Path target = asideOf(segment);
		if (Files.exists(target)) {
			return target;
		}
		if (Files.notExists(segment.file)) {
			return null;
		}
		SpoolFiles.createDirectories(this.directory.resolveSibling(DAMAGED));
		try {
			return Files.createLink(target, segment.file);
		}
		catch (IOException | UnsupportedOperationException ex) {
			return Files.copy(segment.file, target, StandardCopyOption.COPY_ATTRIBUTES);
		}
	}

	/**
	 * Deletes a segment whose messages all have an outcome.
	 * @param mapped whether a mapping may still hold its space
	 */
	void delete(Segment segment, boolean mapped) throws IOException {
		SegmentReader reader = segment.reader;
		if (reader != null) {
			reader.close();
		}
		try {
			if (mapped && Files.notExists(asideOf(segment))) {
				SpoolFiles.deleteAndFree(segment.file, this.disk);
			}
			else {
				this.disk.delete(segment.file);
			}
		}
		catch (NoSuchFileException ignored) {
			// Whatever it still held has been reported.
		}
	}

	private Path asideOf(Segment segment) {
		Path journal = Objects.requireNonNull(segment.file.getParent());
		return this.directory.resolveSibling(DAMAGED)
			.resolve(SpoolFiles.name(journal) + "-" + SpoolFiles.name(segment.file));
	}

	void unlock() {
		synchronized (LOCK_FILES) {
			if (!this.unlocked) {
				removeLabelIfEmpty();
				this.unlocked = true;
				close(this.lockFile);
			}
		}
	}

	private void removeLabelIfEmpty() {
		try {
			if (!hasWork(this.directory)) {
				Files.deleteIfExists(this.directory.resolve(Label.FILE));
			}
		}
		catch (IOException ignored) {
			// It is void without its journals.
		}
	}

	private static void close(Path lockFile) {
		try {
			Objects.requireNonNull(LOCK_FILES.remove(lockFile)).close();
		}
		catch (IOException ex) {
			logger.warn("Cannot close {}: {}", lockFile, ex.toString());
		}
	}

}
