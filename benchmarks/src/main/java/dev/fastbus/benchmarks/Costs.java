package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DurableListeners;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.testbed.TestDatabase;

/**
 * The costs that must not grow faster than the job.
 */
final class Costs {

	private static final int USERS = 20_000;

	private static final int KEYS = 2500;

	private Costs() {
	}

	static void measure(Rig rig) throws Exception {
		SearchCosts.quietChannel(rig);
		SearchCosts.wideBatch(rig);
		subscriptions(rig);
		repeatedKeys(rig);
		fetchedBytes(rig);
		SnapshotCosts.staging(rig);
		SnapshotCosts.durableListener(rig);
		SnapshotCosts.disk(rig);
		idleConnections(rig);
	}

	static Subscription subscribe(Instance instance, String pattern, Consumer<ReceivedMessage> listener) {
		return instance.bean(Receiver.class).subscribe(pattern, StartPosition.now(), Instance.handler(listener));
	}

	static void subscriptions(Rig rig) throws Exception {
		try (TestDatabase one = rig.createDatabase();
				TestDatabase other = rig.createDatabase();
				Instance patterns = new Instance(one);
				Instance exact = new Instance(other)) {
			new Comparison(rig, "One message each to 20,000 subscriptions, in ms")
				.add("`user.N.*`", oneEach(patterns, ".*"))
				.add("`user.N.mail`", oneEach(exact, ".mail"))
				.run();
		}
	}

	private static Callable<Double> oneEach(Instance instance, String suffix) {
		Semaphore received = new Semaphore(0);
		for (int user = 0; user < USERS; user++) {
			subscribe(instance, "user." + user + suffix, (message) -> received.release());
		}
		return () -> {
			Run run = new Run(Run.TIMEOUT);
			for (int user = 0; user < USERS; user++) {
				instance.broadcaster().broadcast("user." + user + ".mail", "x");
			}
			Run.expect(1, received.tryAcquire(USERS, Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS) ? 1 : 0);
			return run.millis();
		};
	}

	static void repeatedKeys(Rig rig) throws Exception {
		try (TestDatabase database = rig.createDatabase(); Instance instance = new Instance(database)) {
			for (int i = 0; i < 2 * KEYS; i++) {
				instance.broadcaster().broadcast(OutgoingMessage.of("a", "x").withIdempotencyKey("key-" + i / 2));
			}
			instance.flush();
			Run.expect(KEYS, instance.stored());
			System.out.printf("2,500 idempotency keys sent twice each: %d batches%n%n",
					database.queryLong("SELECT count(*) FROM fastbus_log.batch"));
		}
	}

	static void fetchedBytes(Rig rig) throws Exception {
		double one = fetchedBytes(rig, "room.7");
		double all = fetchedBytes(rig, "**");
		System.out.printf(Locale.ROOT,
				"Fetched for 1 channel of 100: %.2f MB, which is %.3f of the %.1f MB for all%n%n", one / 1e6, one / all,
				all / 1e6);
	}

	private static long fetchedBytes(Rig rig, String pattern) throws Exception {
		try (TestDatabase database = rig.createDatabase();
				Instance sender = new Instance(database);
				Instance receiver = new Instance(database, "spring.datasource.url=" + database.url() + "?socketFactory="
						+ CountingSocketFactory.class.getName())) {
			Semaphore received = new Semaphore(0);
			Subscription subscription = subscribe(receiver, pattern, (message) -> received.release());
			long before = CountingSocketFactory.bytesRead.get();
			Workload workload = Workload.base();
			for (int i = 0; i < 200_000; i++) {
				sender.broadcaster().broadcast(workload.channel(i), workload.payload(i));
			}
			sender.flush();
			subscription.awaitCaughtUp(Run.TIMEOUT);
			Run.expect(pattern.equals("**") ? 200_000 : 2000, received.availablePermits());
			return CountingSocketFactory.bytesRead.get() - before;
		}
	}

	static void idleConnections(Rig rig) throws Exception {
		try (TestDatabase database = rig.createDatabase(); Instance instance = new Instance(database)) {
			for (DeliveryMode mode : new DeliveryMode[] { DeliveryMode.RETRY, DeliveryMode.SYNC }) {
				instance.broadcaster().withMode(mode).broadcast("a", "x");
			}
			instance.flush();
			Consumer<ReceivedMessage> ignore = (message) -> {
			};
			subscribe(instance, "a", ignore);
			instance.bean(DurableListeners.class)
				.subscribe("mailer", "a", StartPosition.earliest(), Instance.handler(ignore))
				.awaitCaughtUp(Run.TIMEOUT);
			instance.bean(BroadcastHistory.class).latest("a");
			String count = "SELECT count(*) FROM pg_stat_activity "
					+ "WHERE datname = current_database() AND application_name LIKE 'fastbus%'";
			long busy = database.queryLong(count);
			Thread.sleep(Duration.ofMinutes(1).toMillis());
			System.out.printf("Connections with a plain and a durable listener: %d in use, %d after an idle minute%n%n",
					busy, database.queryLong(count));
		}
	}

}
