package dev.fastbus.benchmarks;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

import dev.fastbus.DurableListeners;
import dev.fastbus.Receipt;
import dev.fastbus.StartPosition;
import dev.fastbus.testbed.TestDatabase;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.transaction.support.TransactionTemplate;

/**
 * What another transaction's old snapshot costs.
 */
final class SnapshotCosts {

	private static final int CALLS = 500;

	private SnapshotCosts() {
	}

	static void staging(Rig rig) throws Exception {
		try (TestDatabase aged = rig.createDatabase();
				TestDatabase young = rig.createDatabase();
				Instance onAged = new Instance(aged, "fastbus.mode=sync");
				Instance onYoung = new Instance(young, "fastbus.mode=sync");
				Connection other = aged.connect()) {
			holdSnapshot(other);
			aged.execute("SELECT count(fastbus_log.broadcast('a', 'x'::bytea)) FROM generate_series(1, 200000)");
			Run.await(() -> onAged.stored() == 200_000);
			new Comparison(rig, "`sync` in a transaction until stored, in ms")
				.add("After 200,000 staged under a snapshot", () -> sendInTransactions(onAged))
				.add("A new bus", () -> sendInTransactions(onYoung))
				.run();
		}
	}

	private static double sendInTransactions(Instance instance) {
		TransactionTemplate transactions = instance.bean(TransactionTemplate.class);
		Run run = new Run(Run.TIMEOUT);
		for (int i = 0; i < CALLS / 5; i++) {
			Receipt receipt = transactions.execute((status) -> instance.broadcaster().broadcast("a", "x"));
			receipt.await(Run.TIMEOUT);
		}
		return run.millis() / (CALLS / 5.0);
	}

	static void durableListener(Rig rig) throws Exception {
		try (TestDatabase aged = rig.createDatabase();
				TestDatabase young = rig.createDatabase();
				Instance onAged = new Instance(aged);
				Instance onYoung = new Instance(young);
				Connection other = aged.connect()) {
			Semaphore agedCalls = listen(onAged);
			Semaphore youngCalls = listen(onYoung);
			holdSnapshot(other);
			// What 60,000 calls leave behind, without their minute of commits.
			aged.execute("""
					SET enable_seqscan = off;
					DO $$ DECLARE place tid := (SELECT ctid FROM fastbus_log.durable_listener FOR UPDATE);
					BEGIN
					    FOR i IN 1 .. 60000 LOOP
					        UPDATE fastbus_log.durable_listener SET sequence = sequence WHERE ctid = place
					        RETURNING ctid INTO STRICT place;
					    END LOOP;
					END $$""");
			new Comparison(rig, "A durable listener's call, in ms")
				.add("After 60,000 saves under a snapshot", () -> call(onAged, agedCalls))
				.add("A new bus", () -> call(onYoung, youngCalls))
				.run();
		}
	}

	private static Semaphore listen(Instance instance) throws InterruptedException {
		Semaphore calls = new Semaphore(0);
		instance.bean(DurableListeners.class)
			.subscribe("mailer", "**", StartPosition.now(), Instance.handler((message) -> calls.release()));
		call(instance, calls);
		return calls;
	}

	private static double call(Instance instance, Semaphore calls) throws InterruptedException {
		Run run = new Run(Run.TIMEOUT);
		for (int i = 0; i < CALLS; i++) {
			instance.broadcaster().broadcast("a", "x");
		}
		Run.expect(1, calls.tryAcquire(CALLS, Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS) ? 1 : 0);
		return run.millis() / CALLS;
	}

	static void disk(Rig rig) throws Exception {
		try (TestDatabase database = rig.createDatabase();
				Instance instance = new Instance(database, "fastbus.retention.max-size=50MB",
						"fastbus.retention.trim-interval=1s");
				Connection other = database.connect()) {
			holdSnapshot(other);
			Workload workload = Workload.incompressible(10_000, 100);
			long sent = 0;
			Run run = new Run(Duration.ofSeconds(30));
			while (run.goesOn()) {
				while (sent < run.millis()) {
					instance.broadcaster().broadcast("a", workload.payload(sent++));
				}
				Thread.sleep(10);
			}
			MeterRegistry meters = instance.bean(MeterRegistry.class);
			Gauge held = meters.get("fastbus.storage.held").gauge();
			System.out.printf(Locale.ROOT,
					"After 30 s at 10 MB/s under a snapshot, the meters show %.0f MB on disk (really %d), "
							+ "%.0f MB retained, and %.0f MB held by %s%n%n",
					meters.get("fastbus.storage.disk").gauge().value() / 1e6,
					database.queryLong("SELECT pg_total_relation_size('fastbus_log.batch')") / 1_000_000,
					meters.get("fastbus.storage.retained").gauge().value() / 1e6, held.value() / 1e6,
					held.getId().getTag("holder"));
		}
	}

	private static void holdSnapshot(Connection connection) throws SQLException {
		try (Statement statement = connection.createStatement()) {
			statement.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()");
		}
	}

}
