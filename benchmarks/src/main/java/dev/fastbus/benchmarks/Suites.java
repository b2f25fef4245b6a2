package dev.fastbus.benchmarks;

import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

import dev.fastbus.DeliveryMode;

/**
 * The comparisons that start from an empty database.
 */
final class Suites {

	private static final String RETRY = "fastbus `retry`";

	private static final String ROWS_AT_1000 = "Rows, 1,000 to an insert";

	private static final String JETSTREAM = "NATS JetStream";

	private static final String LIMIT = "The limit: one blob";

	private Suites() {
	}

	static void throughput(Rig rig) throws Exception {
		Workload base = Workload.base();
		String title = "Stored per second, 256 bytes";
		Map<String, Double> medians = new Comparison(rig, title).add(RETRY, Fastbus.retry(base))
			.add(RETRY + ", 100,000 channels", Fastbus.retry(Workload.incompressible(256, 100_000)))
			.add("fastbus `store-and-forward`", Fastbus.storeAndForward(base))
			.add(LIMIT, PlainJdbc.blob(base))
			.add(JETSTREAM, () -> JetStreamPeer.stored(base, rig.length()))
			.add(ROWS_AT_1000, PlainJdbc.rows(1000, base))
			.add("Rows, 4 to an insert", PlainJdbc.rows(4, base))
			.add("Rows, 1 to an insert", PlainJdbc.rows(1, base))
			.run();
		Chart.write(Path.of("benchmarks/target/throughput.svg"), title, medians);
	}

	static void payloads(Rig rig) throws Exception {
		payloads(rig, "64 bytes", Workload.incompressible(64, 100));
		payloads(rig, "4 KB of JSON", Workload.json(4096, 100));
	}

	private static void payloads(Rig rig, String name, Workload workload) throws Exception {
		new Comparison(rig, "Stored per second, " + name).add(RETRY, Fastbus.retry(workload))
			.add(LIMIT, PlainJdbc.blob(workload))
			.add(JETSTREAM, () -> JetStreamPeer.stored(workload, rig.length()))
			.add(ROWS_AT_1000, PlainJdbc.rows(1000, workload))
			.run();
	}

	static void receiving(Rig rig) throws Exception {
		Workload base = Workload.base();
		new Comparison(rig, "Received per second").add("fastbus, second instance", Fastbus.received(base))
			.add("Spring Integration", SpringIntegrationPeer.received(base))
			.run();
	}

	static void sync(Rig rig) throws Exception {
		Workload base = Workload.base();
		new Comparison(rig, "Committed per second").add("Rows, 1 to an insert", PlainJdbc.rows(1, base))
			.add("fastbus `sync`, 1 thread", Fastbus.together(1, DeliveryMode.SYNC, 1, base))
			.add("fastbus `sync`, 64 threads", Fastbus.together(1, DeliveryMode.SYNC, 64, base))
			.run();
	}

	static void latency(Rig rig) throws Exception {
		Workload base = Workload.base();
		Latency fastbus = new Latency();
		Latency bare = new Latency();
		new Comparison(rig, "Median ms to a remote listener, " + Latency.PER_SECOND + " a second")
			.add(RETRY, fastbus.fastbus(base))
			.add("Bare insert, NOTIFY and select", bare.bare(base))
			.run();
		System.out.printf(Locale.ROOT, "99th percentile: fastbus %.2f ms, bare %.2f ms%n%n", fastbus.percentile(99),
				bare.percentile(99));
	}

	static void instances(Rig rig) throws Exception {
		Workload base = Workload.base();
		Comparison comparison = new Comparison(rig, "Stored per second in all, `retry`");
		for (int count : new int[] { 1, 2, 6 }) {
			comparison.add(count + " writing", Fastbus.together(count, DeliveryMode.RETRY, 1, base));
		}
		comparison.run();
	}

	/**
	 * Makes each commit take longer while it holds the log's lock, as a slow disk or a
	 * distant synchronous standby would.
	 */
	static void slowCommits(Rig rig) throws Exception {
		Workload base = Workload.base();
		Comparison comparison = new Comparison(rig, "Stored per second in all, 2 instances");
		for (int millis : new int[] { 1, 5 }) {
			String name = millis + " ms more per commit, ";
			comparison.add(name + "`retry`", delayed(millis, Fastbus.together(2, DeliveryMode.RETRY, 1, base)))
				.add(name + "`sync`, 1 thread each", delayed(millis, Fastbus.together(2, DeliveryMode.SYNC, 1, base)))
				.add(name + "`sync`, 64 threads each",
						delayed(millis, Fastbus.together(2, DeliveryMode.SYNC, 64, base)));
		}
		comparison.run();
	}

	private static Rig.Measurement<Double> delayed(int millis, Rig.Measurement<Double> measurement) {
		return (database, length) -> {
			database.execute("ALTER DATABASE " + database.name() + " SET commit_siblings = 0");
			database.execute("ALTER DATABASE " + database.name() + " SET commit_delay = " + millis * 1000);
			return measurement.run(database, length);
		};
	}

}
