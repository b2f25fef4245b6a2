package dev.fastbus.benchmarks;

import java.sql.Connection;
import java.sql.Statement;
import java.time.Duration;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.StartPosition;
import dev.fastbus.testbed.TestDatabase;

/**
 * The comparisons on a log that has a past.
 */
final class AgedLogs {

	private static final int LARGE = 10_000_000;

	// All are early, so a search from the head has to pass nearly the whole log.
	private static final Set<Integer> RARE_INDEXES = Set.of(10_000, 50_000, 90_000);

	private static final String RARE = "rare.channel";

	private static final Duration OPEN_FOR = Duration.ofSeconds(60);

	private AgedLogs() {
	}

	static void large(Rig rig) throws Exception {
		Workload base = Workload.base();
		try (TestDatabase database = rig.createDatabase(); Instance instance = new Instance(database)) {
			fill(instance, base, "100 channels");
			lookUp(rig, instance, "100 channels");
			new Comparison(rig, "Stored per second, `retry`").add("An empty log", Fastbus.retry(base))
				.add("A log of 10 million and more", () -> appendTo(database, instance, rig))
				.run();
		}
		try (TestDatabase database = rig.createDatabase(); Instance instance = new Instance(database)) {
			fill(instance, Workload.incompressible(256, 100_000), "100,000 channels");
			lookUp(rig, instance, "100,000 channels");
		}
	}

	/**
	 * Keeps a snapshot open while single messages are committed as fast as they can be,
	 * which would leave the most dead rows behind if appends left any.
	 */
	static void openTransaction(Rig rig) throws Exception {
		try (TestDatabase database = rig.createDatabase();
				Instance instance = new Instance(database);
				Instance sync = new Instance(database, "fastbus.mode=sync");
				Connection other = database.connect();
				Statement statement = other.createStatement()) {
			statement.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()");
			Workload base = Workload.base();
			Fastbus.queued(sync, base, OPEN_FOR);
			new Comparison(rig, "Committed per second, `sync`, 1 thread")
				.add("No other transaction", Fastbus.together(1, DeliveryMode.SYNC, 1, base))
				.add("One open for over 60 s", () -> Fastbus.queued(sync, base, rig.length()))
				.run();
			new Comparison(rig, "Stored per second, `retry`").add("No other transaction", Fastbus.retry(base))
				.add("One open for over 60 s", () -> appendTo(database, instance, rig))
				.run();
		}
	}

	private static double appendTo(TestDatabase database, Instance instance, Rig rig) throws Exception {
		double rate = Fastbus.queued(instance, Workload.base(), rig.length());
		database.execute("CHECKPOINT");
		return rate;
	}

	private static void fill(Instance instance, Workload workload, String name) throws Exception {
		Broadcaster broadcaster = instance.broadcaster();
		Run run = new Run(Duration.ZERO);
		for (int i = 0; i < LARGE; i++) {
			broadcaster.broadcast((i < 100_000 && RARE_INDEXES.contains(i)) ? RARE : workload.channel(i),
					workload.payload(i));
		}
		instance.flush();
		System.out.printf("Stored 10 million messages on %s in one go: %s per second%n%n", name,
				Comparison.format(run.rate(LARGE, instance::stored)));
	}

	private static void lookUp(Rig rig, Instance instance, String name) throws Exception {
		BroadcastHistory history = instance.bean(BroadcastHistory.class);
		new Comparison(rig, "Milliseconds to find a rare channel among " + name)
			.add("Scanning: a replay of everything", () -> time(RARE_INDEXES.size(), () -> countRare(history, "**")))
			.add("Its history", () -> time(RARE_INDEXES.size(), () -> countRare(history, RARE)))
			.add("Its latest message",
					() -> time(Collections.max(RARE_INDEXES) + 1L, () -> history.latest(RARE).orElseThrow().sequence()))
			.run();
	}

	private static long countRare(BroadcastHistory history, String pattern) {
		AtomicLong found = new AtomicLong();
		history.replay(pattern, StartPosition.earliest()).run(Instance.handler((message) -> {
			if (message.channel().equals(RARE)) {
				found.incrementAndGet();
			}
		}));
		return found.get();
	}

	private static double time(long expected, LongSupplier query) {
		Run run = new Run(Duration.ZERO);
		Run.expect(expected, query.getAsLong());
		return run.millis();
	}

}
