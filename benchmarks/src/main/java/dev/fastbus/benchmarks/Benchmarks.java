package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Runs the suites named in the arguments, or all, and prints Markdown tables.
 */
public final class Benchmarks {

	private static final Pattern OPTION = Pattern.compile("--(rounds|millis|minutes)=([1-9]\\d{0,5})");

	private Benchmarks() {
	}

	public static void main(String[] args) throws Exception {
		int rounds = option(args, "rounds", 5);
		Duration length = Duration.ofMillis(option(args, "millis", 1500));
		int minutes = option(args, "minutes", 10);
		Map<String, Suite> suites = new LinkedHashMap<>();
		suites.put("throughput", Suites::throughput);
		suites.put("threads", Suites::threads);
		suites.put("payloads", Suites::payloads);
		suites.put("sync", Suites::sync);
		suites.put("latency", Suites::latency);
		suites.put("fan-out", Suites::fanOut);
		suites.put("two-buses", Suites::twoBuses);
		suites.put("instances", Suites::instances);
		suites.put("slow-commits", Suites::slowCommits);
		suites.put("projector", Projectors::compare);
		suites.put("mailer", Mailers::compare);
		suites.put("outbox", OutboxComparison::compare);
		suites.put("large-log", AgedLogs::large);
		suites.put("open-transaction", AgedLogs::openTransaction);
		suites.put("costs", Costs::measure);
		suites.put("mariadb", MariaDb::compare);
		suites.put("caches", Caches::compare);
		suites.put("jetstream", JetStreamSuite::run);
		suites.put("enqueue", (rig) -> EnqueueBenchmark.run());
		suites.put("long-run", (rig) -> LongRun.run(rig, minutes));
		List<String> chosen = Stream.of(args).filter((arg) -> !OPTION.matcher(arg).matches()).toList();
		for (String arg : chosen) {
			if (!suites.containsKey(arg)) {
				System.err.println("Unknown argument '" + arg + "'. Use --rounds=N, --millis=N, --minutes=N or "
						+ suites.keySet());
				System.exit(2);
			}
		}
		try (Rig rig = new Rig(rounds, length)) {
			System.out.println(rig.describe());
			for (Map.Entry<String, Suite> suite : suites.entrySet()) {
				if (chosen.isEmpty() || chosen.contains(suite.getKey())) {
					suite.getValue().run(rig);
				}
			}
		}
	}

	private static int option(String[] args, String name, int otherwise) {
		int value = otherwise;
		for (String arg : args) {
			Matcher option = OPTION.matcher(arg);
			if (option.matches() && option.group(1).equals(name)) {
				value = Integer.parseInt(option.group(2));
			}
		}
		return value;
	}

	private interface Suite {

		void run(Rig rig) throws Exception;

	}

}
