package dev.fastbus.receive;

import java.util.concurrent.Semaphore;

import dev.fastbus.DurableOptions;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * A failover replaces the log's history while a partition still works through what it had
 * read, and so partitions come to a barrier from different histories.
 */
class BarrierHistoryTests {

	private static final String FIRST = "FROM fastbus_log.durable_partition WHERE number = 0";

	@RegisterExtension
	final Instances bus = new Instances();

	// The first comes to the barrier in a call, and the second in a checkpoint.
	@ParameterizedTest
	@ValueSource(ints = { 0, 1 })
	void partitionInALostHistoryDoesNotStepOverToTheBarrier(int partitionOfLast) {
		// The reader must not notice first.
		TestInstance instance = this.bus.start("fastbus.poll-interval=1h", "fastbus.listen=never",
				"fastbus.durable.lease=3s");
		TestDatabase database = this.bus.database();
		Semaphore entered = new Semaphore(0);
		Semaphore[] gates = { new Semaphore(0), new Semaphore(0) };
		new Work(1, (message) -> {
			if (!message.text().isEmpty()) {
				entered.release();
				gates[Integer.parseInt(message.text())].acquireUninterruptibly();
			}
		}).on(instance, DurableOptions.defaults().withPartitions(2).withTransactional(false));
		try {
			Work.send(instance, Work.keyIn(0, 2), "0");
			Work.send(instance, Work.keyIn(1, 2), "1");
			Work.send(instance, Work.keyIn(partitionOfLast, 2), "");
			Instances.catchUp(instance.receiver().subscribe("work.*", StartPosition.earliest(), new Inbox()));
			eventually().until(() -> entered.availablePermits() == 2);
			String token = database.queryStrings("SELECT token::text " + FIRST).get(0);

			database.execute("""
					BEGIN;
					UPDATE fastbus_log.batch SET id = 42;
					UPDATE fastbus_log.durable_partition SET sequence = 2, batch_id = 42 WHERE number = 1;
					UPDATE fastbus_log.durable_lease SET declared = 3;
					COMMIT""");
			awaitRenewal(database);
			awaitRenewal(database);
			gates[0].release();

			eventually().until(() -> database
				.queryLong("SELECT count(*) " + FIRST + " AND (owner IS NULL OR token <> '" + token + "')") == 1);
			assertThat(database.queryLong("SELECT sequence " + FIRST)).isOne();
		}
		finally {
			gates[0].release(100);
			gates[1].release(100);
		}
	}

	// The first seems to stand with the other partition, and the second waits for it.
	@ParameterizedTest
	@ValueSource(ints = { 1, 5000 })
	void barrierInALostHistoryDoesNotHoldBackTheReset(int sequence) {
		TestInstance instance = this.bus.start();
		TestDatabase database = this.bus.database();
		try (Subscription before = new Work().on(instance, 2)) {
			Work.send(instance, "k", "1");
			Instances.catchUp(before);
		}
		eventually().until(() -> database.queryLong("SELECT count(owner) FROM fastbus_log.durable_partition") == 0);
		database.execute(
				"UPDATE fastbus_log.durable_partition SET sequence = " + sequence + ", batch_id = 42 WHERE number = 0");

		Work work = new Work();
		work.on(instance, 3);

		work.done.expect("LOG_RESET", "1");
	}

	private static void awaitRenewal(TestDatabase database) {
		String query = "SELECT expires_at::text FROM fastbus_log.durable_member";
		Object before = database.queryStrings(query);
		eventually().until(() -> !database.queryStrings(query).equals(before));
	}

}
