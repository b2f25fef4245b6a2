package dev.fastbus.campaign.history;

import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;

/**
 * The files of one run of one worker process.
 *
 * @param root the campaign's directory
 * @param life the run's number, from 1
 */
public record LifeFiles(Path root, int life) {

	public Path directory() {
		return this.root.resolve("life-" + this.life);
	}

	public Path output() {
		return directory().resolve("output.log");
	}

	public Path calls(Sender sender) {
		return directory().resolve(sender + ".calls");
	}

	public Path outcomes(Sender sender) {
		return directory().resolve(sender + ".outcomes");
	}

	/** Exists if the worker ran on an earlier release than the others. */
	public Path oldMark() {
		return directory().resolve("old");
	}

	public Path cache() {
		return directory().resolve("cache.calls");
	}

	public Path received(Listener listener) {
		return directory().resolve(listener + ".received");
	}

	/**
	 * Writes the final meters, which only a process that stops cleanly does.
	 */
	public void writeMeters(Map<String, Long> meters) throws IOException {
		Properties properties = new Properties();
		meters.forEach((name, value) -> properties.setProperty(name, value.toString()));
		try (Writer writer = Files.newBufferedWriter(meters())) {
			properties.store(writer, null);
		}
	}

	public Map<String, Long> readMeters() throws IOException {
		Properties properties = new Properties();
		if (Files.exists(meters())) {
			try (Reader reader = Files.newBufferedReader(meters())) {
				properties.load(reader);
			}
		}
		return properties.stringPropertyNames()
			.stream()
			.collect(Collectors.toMap((name) -> name, (name) -> Long.valueOf(properties.getProperty(name))));
	}

	private Path meters() {
		return directory().resolve("meters.properties");
	}

}
