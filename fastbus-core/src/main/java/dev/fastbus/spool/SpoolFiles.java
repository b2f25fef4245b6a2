package dev.fastbus.spool;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * File operations that keep files private and that an interrupt can't break.
 */
final class SpoolFiles {

	// Where overwriting allocated space needs no more of it. Elsewhere (copy-on-write or
	// remote storage) a store into a mapping could fail, and would do so as a signal.
	private static final Set<String> MAPPABLE = Set.of("ext2", "ext3", "ext4", "xfs", "tmpfs", "overlay");

	private SpoolFiles() {
	}

	static void createDirectories(Path directory) throws IOException {
		if (!Files.isDirectory(directory)) {
			Files.createDirectories(directory, permissions(directory, "rwx------"));
		}
	}

	static void createIfAbsent(Path file) throws IOException {
		try {
			Files.createFile(file, permissions(file, "rw-------"));
		}
		catch (FileAlreadyExistsException ignored) {
			// That is all that was asked for.
		}
	}

	/**
	 * Opens a file for writing, creating it if need be. Unlike a channel, the result
	 * stays open when its thread is interrupted.
	 */
	static RandomAccessFile open(Path file) throws IOException {
		createIfAbsent(file);
		return new RandomAccessFile(file.toFile(), "rw");
	}

	/**
	 * Lists the entries whose names match, sorted by name.
	 */
	static List<Path> list(Path directory, Pattern names) throws IOException {
		try (Stream<Path> entries = Files.list(directory)) {
			return entries.filter((entry) -> names.matcher(name(entry)).matches()).sorted().toList();
		}
		catch (NoSuchFileException ex) {
			return List.of();
		}
		catch (UncheckedIOException ex) {
			throw new IOException("Cannot list " + directory, ex);
		}
	}

	static String name(Path path) {
		return String.valueOf(path.getFileName());
	}

	static boolean isMappable(Path directory) {
		try {
			return MAPPABLE.contains(Files.getFileStore(directory).type());
		}
		catch (IOException ex) {
			return false;
		}
	}

	static ByteBuffer map(Path file, int size) throws IOException {
		return withChannel(file, (channel) -> channel.map(FileChannel.MapMode.READ_WRITE, 0, size),
				StandardOpenOption.READ, StandardOpenOption.WRITE);
	}

	static void sync(Path file) throws IOException {
		withChannel(file, SpoolFiles::force, StandardOpenOption.WRITE);
	}

	static void syncDirectory(Path directory) throws IOException {
		// Only POSIX systems can open a directory, and only they need this.
		if (isPosix(directory)) {
			withChannel(directory, SpoolFiles::force, StandardOpenOption.READ);
		}
	}

	/**
	 * Deletes a file and frees its space at once, which a mapping would otherwise hold
	 * until it is garbage collected.
	 */
	static void deleteAndFree(Path file, Disk disk) throws IOException {
		withChannel(file, (channel) -> {
			// In this order, or a kill would leave an empty file that looks damaged.
			disk.delete(file);
			return channel.truncate(0);
		}, StandardOpenOption.WRITE);
	}

	private static FileChannel force(FileChannel channel) throws IOException {
		channel.force(false);
		return channel;
	}

	/**
	 * An interrupt closes a channel, so each use has its own, and is repeated if need be.
	 */
	private static <T> T withChannel(Path path, ChannelAction<T> action, StandardOpenOption... options)
			throws IOException {
		boolean interrupted = false;
		try {
			while (true) {
				interrupted |= Thread.interrupted();
				try (FileChannel channel = FileChannel.open(path, options)) {
					return action.apply(channel);
				}
				catch (ClosedByInterruptException ignored) {
					// The next turn clears the flag.
				}
			}
		}
		finally {
			if (interrupted) {
				Thread.currentThread().interrupt();
			}
		}
	}

	private static FileAttribute<?>[] permissions(Path path, String permissions) {
		return isPosix(path)
				? new FileAttribute<?>[] {
						PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions)) }
				: new FileAttribute<?>[0];
	}

	private static boolean isPosix(Path path) {
		return path.getFileSystem().supportedFileAttributeViews().contains("posix");
	}

	private interface ChannelAction<T> {

		T apply(FileChannel channel) throws IOException;

	}

}
