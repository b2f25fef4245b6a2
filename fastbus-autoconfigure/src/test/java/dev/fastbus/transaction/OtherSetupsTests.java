package dev.fastbus.transaction;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

import static dev.fastbus.DeliveryMode.RETRY;
import static dev.fastbus.DeliveryMode.SYNC;
import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

class OtherSetupsTests extends TransactionTestCase {

	@AfterEach
	void stopInstance() {
		stop();
	}

	@Test
	void memoryStoreHoldsSyncLikeTheQueuedModes() {
		this.app = TestInstance.on(this.database).with("fastbus.store=memory").start();
		List<String> received = receive(StartPosition.now());

		commit(() -> {
			send(SYNC, "aborted");
			return assertThat(catchThrowable(() -> jdbc().execute("SELECT 1 / 0"))).isNotNull();
		});
		Receipt receipt = commit(() -> send(SYNC, "kept"));

		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		eventually(() -> assertThat(received).containsExactly("kept"));
	}

	@Test
	void failedCallOfADurableListenerSendsNothing() {
		this.app = TestInstance.on(this.database).withClasses(Relay.class).start();

		this.app.broadcaster().broadcast("relay", this.channel);

		eventually(() -> assertThat(inLog()).contains("sync 2", "queued 2"));
		assertThat(stored()).hasSize(2);
	}

	@Test
	void syncWorksInAnotherSchemaWithAStrictDefaultIsolation() {
		this.app = TestInstance.on(this.database)
			.with("fastbus.schema.name=user",
					"spring.datasource.hikari.data-source-properties.options="
							+ "-c default_transaction_isolation=serializable")
			.start();

		assertThat(commit(() -> send(SYNC, "kept")).await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		assertThat(rows("\"user\".message")).isOne();
	}

	@Test
	void syncFromAMethodThatJoinsAfterTheCommitNeverOvertakesWhatWasStaged() {
		this.app = TestInstance.on(this.database)
			.with("fastbus.write-timeout=2s", "fastbus.retry.max-backoff=50ms")
			.start();
		AtomicReference<Receipt> joined = new AtomicReference<>();

		this.database.execute("ALTER FUNCTION fastbus_log.move_staged RENAME TO stalled");
		transaction().executeWithoutResult((status) -> {
			send(SYNC, "staged");
			TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
				@Override
				public void afterCompletion(int status) {
					joined.set(commit(() -> send(SYNC, "joined")));
				}
			});
		});
		this.database.execute("ALTER FUNCTION fastbus_log.stalled RENAME TO move_staged");

		assertThat(stored()).containsExactly("staged");
		assertThat(joined.get().await(TIMEOUT)).isEqualTo(new Outcome.Discarded(DiscardReason.WRITE_FAILED));
		assertThat(this.app.awaitFailures(1).get(0).cause()).hasMessageContaining("must be stored first");
	}

	static class Relay {

		private final AtomicInteger calls = new AtomicInteger();

		private final Broadcaster broadcaster;

		Relay(Broadcaster broadcaster) {
			this.broadcaster = broadcaster;
		}

		@BroadcastListener(value = "relay", durable = "relay")
		void on(String channel) {
			int call = this.calls.incrementAndGet();
			this.broadcaster.withMode(SYNC).broadcast(channel, "sync " + call);
			this.broadcaster.withMode(RETRY).broadcast(channel, "queued " + call);
			if (call == 1) {
				throw new IllegalStateException("The first call fails");
			}
		}

	}

}
