package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Runs the suites named in the arguments, or all, and prints Markdown tables.
 */
public final class Benchmarks {

	private Benchmarks() {
	}

	public static void main(String[] args) throws Exception {
		Map<String, Suite> suites = new LinkedHashMap<>();
		suites.put("throughput", Suites::throughput);
		suites.put("payloads", Suites::payloads);
		suites.put("receiving", Suites::receiving);
		suites.put("sync", Suites::sync);
		suites.put("latency", Suites::latency);
		suites.put("instances", Suites::instances);
		suites.put("slow-commits", Suites::slowCommits);
		suites.put("projector", Projectors::compare);
		suites.put("mailer", Mailers::compare);
		suites.put("outbox", OutboxComparison::compare);
		suites.put("large-log", AgedLogs::large);
		suites.put("open-transaction", AgedLogs::openTransaction);
		suites.put("caches", Caches::compare);
		suites.put("enqueue", (rig) -> EnqueueBenchmark.run());
		int rounds = 5;
		Duration length = Duration.ofMillis(1500);
		List<String> chosen = new ArrayList<>();
		for (String arg : args) {
			if (arg.matches("--rounds=[1-9]\\d{0,2}")) {
				rounds = Integer.parseInt(arg.substring("--rounds=".length()));
			}
			else if (arg.matches("--millis=[1-9]\\d{0,5}")) {
				length = Duration.ofMillis(Long.parseLong(arg.substring("--millis=".length())));
			}
			else if (suites.containsKey(arg)) {
				chosen.add(arg);
			}
			else {
				System.err.println("Unknown argument '" + arg + "'. Use --rounds=N, --millis=N or " + suites.keySet());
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

	private interface Suite {

		void run(Rig rig) throws Exception;

	}

}
