package dev.fastbus.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;

/** Directories that are slow to make, kept between runs and shared by concurrent JVMs. */
final class Cache {

	private Cache() {
	}

	/**
	 * Returns the named directory, which appears only once {@code filler} has finished.
	 */
	static Path directory(String name, Filler filler) {
		try {
			Path root = root();
			Path target = root.resolve(name);
			if (!Files.isDirectory(target)) {
				Path staging = readable(Files.createTempDirectory(root, "staging"));
				try {
					filler.fill(staging);
					publish(staging, target);
				}
				finally {
					Commands.delete(staging);
				}
			}
			return target;
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	private static void publish(Path staging, Path target) throws IOException {
		try {
			Files.move(staging, target, StandardCopyOption.ATOMIC_MOVE);
		}
		catch (IOException ex) {
			// Losing the race to another JVM is as good as winning it.
			if (!Files.isDirectory(target)) {
				throw ex;
			}
		}
	}

	private static Path root() throws IOException {
		String user = System.getProperty("user.name");
		Path root = Files.createDirectories(Path.of(System.getProperty("java.io.tmpdir"), "fastbus-testbed-" + user));
		// The name is predictable, and we run the programs that we find under it.
		if (!Files.getOwner(root, LinkOption.NOFOLLOW_LINKS).getName().equals(user)) {
			throw new IllegalStateException(root + " belongs to another user. Remove it or set java.io.tmpdir.");
		}
		return readable(root);
	}

	private static Path readable(Path directory) throws IOException {
		return Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
	}

	interface Filler {

		void fill(Path directory) throws IOException;

	}

}
