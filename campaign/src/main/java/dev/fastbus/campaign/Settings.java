package dev.fastbus.campaign;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;

/**
 * The options of a campaign. It runs until it has both enough faults and enough messages,
 * and has injected every kind of fault that is chosen.
 *
 * @param store the store to run on
 * @param seed chooses the faults and the load
 * @param faults the least number of faults
 * @param messages the least number of entries in the final log
 * @param rate how many messages a second all workers together try to send
 * @param kinds the faults to choose from
 * @param sabotage what to break, to see the checker fail
 * @param directory where the history goes
 */
record Settings(StoreKind store, long seed, long faults, long messages, int rate, Set<FaultKind> kinds,
		Sabotage sabotage, Path directory) {

	private static final String OPTIONS = "Options: --store=postgres|mariadb|jetstream --seed=N --faults=1000 --messages=10000000 --rate=24000 "
			+ "--kinds=cut,kill,... --sabotage=none|fence|tickets|gaps|partitions|staleness|loads --directory=PARENT";

	static final String USAGE = OPTIONS
			+ "\nThe script campaign/run also takes --release=REVISION and --old-worker=REVISION";

	static Settings parse(String... arguments) throws IOException {
		Map<String, String> given = new HashMap<>();
		for (String argument : arguments) {
			String[] parts = argument.split("=", 2);
			if (parts.length != 2 || !OPTIONS.contains(" " + parts[0] + "=")) {
				throw new IllegalArgumentException("Unknown option " + argument);
			}
			given.put(parts[0], parts[1]);
		}
		long seed = number(given, "--seed", new Random().nextInt(1_000_000));
		Path parent = Files.createDirectories(Path.of(given.getOrDefault("--directory", "target")).toAbsolutePath());
		StoreKind store = named("--store", given.getOrDefault("--store", "postgres"), EnumSet.allOf(StoreKind.class));
		return new Settings(store, seed, number(given, "--faults", 1_000), number(given, "--messages", 10_000_000),
				(int) Math.min(Integer.MAX_VALUE, number(given, "--rate", 24_000)),
				kinds(given.get("--kinds"), store.faults()),
				named("--sabotage", given.getOrDefault("--sabotage", "none"), EnumSet.allOf(Sabotage.class)),
				Files.createTempDirectory(parent, "seed-" + seed + "-"));
	}

	private static Set<FaultKind> kinds(@Nullable String list, Set<FaultKind> possible) {
		if (list == null) {
			// 0.1.0 takes a transaction id that is given out again for its own.
			return possible.stream()
				.filter((kind) -> Instance.OLD_CLASS_PATH == null || kind != FaultKind.BACKEND_CRASH)
				.collect(Collectors.toCollection(() -> EnumSet.noneOf(FaultKind.class)));
		}
		Set<FaultKind> kinds = EnumSet.noneOf(FaultKind.class);
		for (String name : list.split(",", -1)) {
			kinds.add(named("--kinds", name, possible));
		}
		return kinds;
	}

	private static <E extends Enum<E>> E named(String option, String name, Set<E> values) {
		Map<String, E> known = new TreeMap<>();
		values.forEach((value) -> known.put(value.name().toLowerCase(Locale.ROOT).replace('_', '-'), value));
		E value = known.get(name.toLowerCase(Locale.ROOT));
		if (value == null) {
			throw new IllegalArgumentException(option + " takes any of " + known.keySet() + ", not '" + name + "'");
		}
		return value;
	}

	private static long number(Map<String, String> given, String name, long otherwise) {
		String text = given.getOrDefault(name, Long.toString(otherwise));
		if (!text.matches("\\d{1,18}")) {
			throw new IllegalArgumentException(name + " must be a whole number, not '" + text + "'");
		}
		return Long.parseLong(text);
	}

}
