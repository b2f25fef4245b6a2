package dev.fastbus.benchmarks;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

import dev.fastbus.DeliveryMode;

/**
 * The comparisons that start from an empty database.
 */
final class Suites {

	private static final String RETRY = "fastbus `retry`";

	private static final String ROWS_AT_1000 = "Rows, 1,000 to an insert";

	private static final String LIMIT = "The limit: one blob";

	private Suites() {
	}

	static void throughput(Rig rig) throws Exception {
		Workload base = Workload.base();
		String title = "Stored per second, 256 bytes";
		Comparison comparison = new Comparison(rig, title).add(RETRY, Fastbus.retry(base))
			.add(RETRY + ", 100,000 channels", Fastbus.retry(Workload.incompressible(256, 100_000)))
			.add(RETRY + ", queue of 16,000", Fastbus.shortQueue(16_000, base))
			.add("fastbus `store-and-forward`", Fastbus.storeAndForward(base))
			.add(LIMIT, PlainJdbc.blob(base))
			.add(ROWS_AT_1000, PlainJdbc.rows(1000, 1, base));
		ValkeyPeer.addTo(comparison, "always", 1, base, rig.length());
		ValkeyPeer.addTo(comparison, "everysec", 1, base, rig.length());
		JetStreamPeer.addTo(comparison, base, rig.length());
		try (KafkaPeer kafka = KafkaPeer.start().orElse(null)) {
			if (kafka != null) {
				comparison.add("Kafka", () -> kafka.stored(false, base, rig.length()))
					.add("Kafka, `flush.messages=1`", () -> kafka.stored(true, base, rig.length()));
			}
			Chart.write(Path.of("benchmarks/target/throughput.svg"), title, comparison.run());
		}
	}

	static void threads(Rig rig) throws Exception {
		Workload base = Workload.base();
		// Indexed rows gain most from a large cache.
		try (Rig roomy = new Rig(rig.rounds(), rig.length(), "1GB")) {
			Comparison comparison = new Comparison(roomy, "Stored per second, `shared_buffers=1GB`")
				.add(RETRY + ", 2 threads", Fastbus.sent(DeliveryMode.RETRY, 2, base))
				.add(RETRY + ", 1 thread", Fastbus.retry(base))
				.add(RETRY + ", 16 threads", Fastbus.sent(DeliveryMode.RETRY, 16, base))
				.add(ROWS_AT_1000 + ", 2 threads", PlainJdbc.rows(1000, 2, base));
			ValkeyPeer.addTo(comparison, "always", 16, base, rig.length());
			comparison.run();
		}
	}

	static void payloads(Rig rig) throws Exception {
		Workload small = Workload.incompressible(64, 100);
		new Comparison(rig, "Stored per second, 64 bytes").add(RETRY, Fastbus.retry(small))
			.add(LIMIT, PlainJdbc.blob(small))
			.run();
		Workload json = Workload.json(4096, 100);
		WalVolume compressed = new WalVolume();
		WalVolume uncompressed = new WalVolume();
		new Comparison(rig, "Stored per second, 4 KB of JSON").add(RETRY, compressed.of(Fastbus.retry(json)))
			.add(RETRY + ", uncompressed",
					after("ALTER TABLE fastbus_log.batch ALTER body SET STORAGE EXTERNAL",
							uncompressed.of(Fastbus.retry(json))))
			.run();
		System.out.printf(Locale.ROOT, "WAL per byte of payload: %.2f, and %.2f uncompressed%n%n", compressed.perByte(),
				uncompressed.perByte());
	}

	static void fanOut(Rig rig) throws Exception {
		if (Runtime.getRuntime().maxMemory() < 900_000_000) {
			System.out.printf("Skipping fan-out, which needs the heap that `benchmarks/run fan-out` gives it.%n%n");
			return;
		}
		Workload base = Workload.base();
		Comparison comparison = new Comparison(rig, "Received per second by each instance");
		for (int receivers : new int[] { 1, 4, 16 }) {
			comparison.add("fastbus, " + receivers + " receiving", Fastbus.received(receivers, base));
		}
		comparison.add("Spring Integration, 1 receiving", SpringIntegrationPeer.received(base)).run();
	}

	static void sync(Rig rig) throws Exception {
		Workload base = Workload.base();
		for (int threads : new int[] { 1, 64 }) {
			new Comparison(rig, "Committed per second, threads: " + threads)
				.add("fastbus `sync`", Fastbus.sent(DeliveryMode.SYNC, threads, base))
				.add("Rows, 1 to an insert", PlainJdbc.rows(1, threads, base))
				.run();
		}
	}

	static void latency(Rig rig) throws Exception {
		Workload base = Workload.base();
		Latency fastbus = new Latency().thoroughlyWarmed();
		Latency bare = new Latency().thoroughlyWarmed();
		new Comparison(rig, "Median ms to a remote listener, " + Latency.PER_SECOND + " a second")
			.add(RETRY, fastbus.fastbus(base))
			.add("Insert, NOTIFY and select on raw sockets", bare.bare(base))
			.run();
		System.out.printf(Locale.ROOT, "99th percentile: fastbus %.2f ms, raw sockets %.2f ms%n%n",
				fastbus.percentile(99), bare.percentile(99));
	}

	/**
	 * Shows what buses cost each other through the one lock that a server has for NOTIFY.
	 */
	static void twoBuses(Rig rig) throws Exception {
		Workload base = Workload.base();
		for (DeliveryMode mode : List.of(DeliveryMode.RETRY, DeliveryMode.SYNC)) {
			new Comparison(rig, "Stored per second in all, `" + mode.label() + "` on 2 instances")
				.add("A bus each", Fastbus.twoBuses(mode, true, base))
				.add("A bus each, with NOTIFY taken out", Fastbus.twoBuses(mode, false, base))
				.add("One bus", Fastbus.together(2, mode, 1, base))
				.run();
		}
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

	private static Rig.Measurement<Double> after(String sql, Rig.Measurement<Double> measurement) {
		return (database, length) -> {
			database.execute(sql);
			return measurement.run(database, length);
		};
	}

	private static Rig.Measurement<Double> delayed(int millis, Rig.Measurement<Double> measurement) {
		return (database, length) -> {
			database.execute("ALTER DATABASE " + database.name() + " SET commit_siblings = 0");
			database.execute("ALTER DATABASE " + database.name() + " SET commit_delay = " + millis * 1000);
			return measurement.run(database, length);
		};
	}

}
