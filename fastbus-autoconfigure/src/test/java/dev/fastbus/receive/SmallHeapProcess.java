package dev.fastbus.receive;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

import dev.fastbus.testbed.TestDatabase;

/**
 * Runs a main class, whose arguments are a database's URL and user, in a JVM of its own.
 */
public final class SmallHeapProcess {

	private SmallHeapProcess() {
	}

	/** Returns what it printed, once it has ended or three minutes have passed. */
	public static String run(Class<?> main, TestDatabase database, Path directory, String... options)
			throws IOException, InterruptedException {
		List<String> command = new ArrayList<>(
				List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-XX:+UseSerialGC",
						"-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path")));
		command.addAll(List.of(options));
		command.addAll(List.of(main.getName(), database.url(), database.username()));
		Path output = directory.resolve("output");
		Process child = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile()).start();
		try {
			child.waitFor(3, TimeUnit.MINUTES);
		}
		finally {
			child.destroyForcibly();
		}
		return Files.readString(output);
	}

}
