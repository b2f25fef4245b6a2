package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * The operations in which file systems differ.
 */
interface Disk {

	Disk LOCAL = SpoolFiles::sync;

	void sync(Path file) throws IOException;

	default void syncDirectory(Path directory) throws IOException {
		SpoolFiles.syncDirectory(directory);
	}

	default void delete(Path file) throws IOException {
		Files.delete(file);
	}

}
