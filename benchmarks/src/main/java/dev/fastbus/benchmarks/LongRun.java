package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.Locale;

import dev.fastbus.testbed.TestDatabase;

/**
 * Sends as fast as possible for minutes with retention on, which shows what a burst on a
 * young log hides: checkpoints, trimming and vacuuming.
 */
final class LongRun {

	private static final Duration WARM_UP = Duration.ofSeconds(3);

	private LongRun() {
	}

	static void run(Rig rig, int minutes) throws Exception {
		Workload base = Workload.base();
		rig.onNewDatabase((database, length) -> Fastbus.retry(base).run(database, WARM_UP));
		try (TestDatabase database = rig.createDatabase();
				Instance instance = new Instance(database, "fastbus.retention.max-size=1GB")) {
			System.out.printf("| Minute | Stored per second | MB on disk |%n|--:|--:|--:|%n");
			double[] rates = new double[minutes];
			for (int minute = 0; minute < minutes; minute++) {
				long before = head(database);
				Run run = new Run(Duration.ofMinutes(1));
				long sent = Fastbus.send(instance.broadcaster(), base, run);
				instance.flush();
				rates[minute] = run.rate(sent, () -> head(database) - before);
				System.out.printf(Locale.ROOT, "| %d | %s | %,d |%n", minute + 1, Comparison.format(rates[minute]),
						database.queryLong("SELECT pg_database_size(current_database())") >> 20);
			}
			System.out.printf(Locale.ROOT, "%nLast minute ÷ first: %.2f%n%n", rates[minutes - 1] / rates[0]);
		}
	}

	private static long head(TestDatabase database) {
		return database.queryLong("SELECT sequence FROM fastbus_log.head");
	}

}
