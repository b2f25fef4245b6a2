package dev.fastbus.campaign;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Random;

/**
 * The options of a campaign. It runs until it has both enough faults and enough messages,
 * and has injected every kind of fault.
 *
 * @param seed chooses the faults and the load
 * @param faults the least number of faults
 * @param messages the least number of entries in the final log
 * @param rate how many messages a second all workers together try to send
 * @param sabotage what to break, to see the checker fail
 * @param directory where the history goes
 */
record Settings(long seed, long faults, long messages, int rate, Sabotage sabotage, Path directory) {

	static final String USAGE = "Options: --seed=N --faults=1000 --messages=10000000 --rate=24000 "
			+ "--sabotage=none|fence|tickets|gaps --directory=PARENT";

	static Settings parse(String... arguments) throws IOException {
		Map<String, String> given = new HashMap<>();
		for (String argument : arguments) {
			String[] parts = argument.split("=", 2);
			if (parts.length != 2 || !USAGE.contains(" " + parts[0] + "=")) {
				throw new IllegalArgumentException("Unknown option " + argument);
			}
			given.put(parts[0], parts[1]);
		}
		long seed = number(given, "--seed", new Random().nextInt(1_000_000));
		Path parent = Files.createDirectories(Path.of(given.getOrDefault("--directory", "target")).toAbsolutePath());
		return new Settings(seed, number(given, "--faults", 1_000), number(given, "--messages", 10_000_000),
				(int) Math.min(Integer.MAX_VALUE, number(given, "--rate", 24_000)),
				Sabotage.valueOf(given.getOrDefault("--sabotage", "none").toUpperCase(Locale.ROOT)),
				Files.createTempDirectory(parent, "seed-" + seed + "-"));
	}

	private static long number(Map<String, String> given, String name, long otherwise) {
		String text = given.getOrDefault(name, Long.toString(otherwise));
		if (!text.matches("\\d{1,18}")) {
			throw new IllegalArgumentException(name + " must be a whole number, not '" + text + "'");
		}
		return Long.parseLong(text);
	}

}
