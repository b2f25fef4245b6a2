package dev.fastbus.testbed;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Runs external programs. PostgreSQL and PgBouncer refuse root, so root runs them as
 * nobody.
 */
public final class Commands {

	private static final boolean ROOT = "root".equals(System.getProperty("user.name"));

	private static final String NOBODY = "65534";

	private Commands() {
	}

	/**
	 * Gives a command a session of its own, where the system has {@code setsid}. Ctrl-C
	 * doesn't reach it, and Linux shares the CPU between sessions before threads.
	 */
	public static List<String> inOwnSession(List<String> command) {
		List<String> result = new ArrayList<>(command);
		find("setsid").ifPresent((setsid) -> result.add(0, setsid.toString()));
		return result;
	}

	static List<String> unprivileged(String... command) {
		List<String> result = new ArrayList<>();
		if (ROOT) {
			// Unlike su, setpriv replaces itself, so the child's pid is the server's.
			result.addAll(List.of("setpriv", "--reuid=" + NOBODY, "--regid=" + NOBODY, "--clear-groups"));
		}
		result.addAll(List.of(command));
		return result;
	}

	/** Lets unprivileged commands write to a directory. */
	static Path handOver(Path directory) {
		if (ROOT) {
			run("chown", NOBODY + ":" + NOBODY, directory.toString());
		}
		return directory;
	}

	static Path temporaryDirectory(String prefix) {
		try {
			return handOver(Files.createTempDirectory(prefix));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	static void write(Path file, String content) {
		try {
			Files.writeString(file, content);
			Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	static void delete(Path directory) {
		run("rm", "-rf", directory.toString());
	}

	static Optional<Path> find(String program) {
		String path = System.getenv().getOrDefault("PATH", "") + ":/usr/sbin";
		return Arrays.stream(path.split(":"))
			.map((directory) -> Path.of(directory, program))
			.filter(Files::isExecutable)
			.findFirst();
	}

	static void run(String... command) {
		run(List.of(command));
	}

	static void run(List<String> command) {
		try {
			Path output = Files.createTempFile("fastbus-command", ".log");
			try {
				// The working directory may be one that the unprivileged user can't
				// enter.
				Process process = new ProcessBuilder(command).directory(new File("/"))
					.redirectErrorStream(true)
					.redirectOutput(output.toFile())
					.start();
				try {
					Waits.until(command + " to end", () -> !process.isAlive());
				}
				finally {
					process.destroyForcibly();
				}
				if (process.exitValue() != 0) {
					throw new IllegalStateException(command + " failed: " + Files.readString(output));
				}
			}
			finally {
				Files.delete(output);
			}
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

}
