package dev.fastbus.transaction;

import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.ExpectedSequence;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.DeliveryMode.SYNC;
import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

@Tag("storage")
class StagingTests extends TransactionTestCase {

	@BeforeAll
	void start() {
		this.app = TestInstance.on(this.database)
			.with("spring.datasource.hikari.maximum-pool-size=2", "fastbus.batch.max-messages=50")
			.start();
	}

	@Test
	void openTransactionHoldsUpNobodyAndIsDeliveredLate() {
		List<String> received = receive(StartPosition.now());

		transaction().executeWithoutResult((status) -> {
			send(SYNC, "late");
			CompletableFuture.runAsync(() -> {
				commit(() -> send(SYNC, "staged")).await(TIMEOUT);
				send(SYNC, "direct");
			}).orTimeout(TIMEOUT.toSeconds(), TimeUnit.SECONDS).join();
			eventually(() -> assertThat(received).containsExactly("staged", "direct"));
		});

		eventually(() -> assertThat(received).containsExactly("staged", "direct", "late"));
	}

	@Test
	void moreRequestsThanPooledConnectionsDoNotDeadlock() throws Exception {
		ExecutorService requests = Executors.newFixedThreadPool(16);
		try {
			List<Callable<Receipt>> calls = IntStream.range(0, 48)
				.<Callable<Receipt>>mapToObj((i) -> () -> commit(() -> {
					afterCommit(0, () -> send(SYNC, "after " + i));
					send(DeliveryMode.RETRY, "queued " + i);
					return send(SYNC, "staged " + i);
				}))
				.toList();
			for (Future<Receipt> call : requests.invokeAll(calls, TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
				assertThat(call.get().await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
			}
		}
		finally {
			requests.shutdownNow();
		}

		List<String> stored = stored();
		assertThat(stored).hasSize(3 * 48).doesNotHaveDuplicates();
		IntStream.range(0, 48).forEach((i) -> assertThat(stored).containsSubsequence("staged " + i, "after " + i));
	}

	@Test
	void largeTransactionMovesInStepsAndKeepsOrderContentAndPositions() {
		List<String> expected = new ArrayList<>();
		List<Receipt> receipts = new ArrayList<>();

		transaction().executeWithoutResult((status) -> {
			for (int i = 0; i < 60; i++) {
				receipts.add(bus(SYNC).broadcastAll(List.of(OutgoingMessage.of("Z.é" + (i % 7), "é".repeat(i)),
						OutgoingMessage.of("a." + (i % 3), "second").withHeader("n", "\"" + i))));
				expected.add("Z.é" + (i % 7) + " " + "é".repeat(i) + " -");
				expected.add("a." + (i % 3) + " second \"" + i);
			}
		});

		long first = sequence(receipts.get(0));
		for (int i = 0; i < receipts.size(); i++) {
			assertThat(sequence(receipts.get(i))).isEqualTo(first + 2L * i);
		}
		assertThat(this.database.queryStrings("SELECT concat_ws(' ', channel, convert_from(payload, 'UTF8'), "
				+ "coalesce(headers->>'n', '-')) FROM fastbus_log.message WHERE sequence >= " + first
				+ " ORDER BY sequence"))
			.isEqualTo(expected);
		assertThat(rows("fastbus_log.batch WHERE first_sequence >= " + first)).isEqualTo(3);
		eventually(() -> assertThat(rows("fastbus_log.staged_receipt")).isZero());
	}

	@Test
	void repeatedKeyStoresNothingWhereverTheFirstCameFrom() {
		Outcome.Stored direct = (Outcome.Stored) keyed("direct", "a").await(TIMEOUT);

		List<Receipt> staged = commit(
				() -> List.of(keyed("repeat", "a"), send(SYNC, "plain"), keyed("staged", "b"), keyed("repeat", "b")));

		Outcome.Stored first = (Outcome.Stored) staged.get(2).await(TIMEOUT);
		assertThat(first.duplicate()).isFalse();
		assertThat(staged.get(0).await(TIMEOUT)).isEqualTo(new Outcome.Stored(direct.position(), true));
		assertThat(staged.get(3).await(TIMEOUT)).isEqualTo(new Outcome.Stored(first.position(), true));
		assertThat(keyed("repeat", "b").await(TIMEOUT)).isEqualTo(new Outcome.Stored(first.position(), true));
		assertThat(stored()).containsExactly("direct", "plain", "staged");
	}

	@Test
	void timeToLiveRunsFromTheCall() {
		List<String> received = receive(StartPosition.now());

		transaction().executeWithoutResult((status) -> {
			bus(SYNC).broadcast(OutgoingMessage.of(this.channel, "stale").withTimeToLive(Duration.ofHours(1)));
			jdbc().update("UPDATE fastbus_log.staged SET staged_at = staged_at - interval '2 hours'");
			bus(SYNC).broadcast(OutgoingMessage.of(this.channel, "fresh").withTimeToLive(Duration.ofHours(1)));
			send(SYNC, "lasting");
		});

		eventually(() -> assertThat(received).containsExactly("fresh", "lasting"));
	}

	@Test
	void refusedUnitIsReportedAndKeptAndBlocksNothing() {
		List<String> received = receive(StartPosition.now());
		this.database.execute(
				"ALTER TABLE fastbus_log.batch ADD CONSTRAINT no_poison " + "CHECK (position('poison' IN body) = 0)");

		Receipt refused = commit(() -> {
			IntStream.range(0, 3).forEach((i) -> send(SYNC, "before"));
			Receipt receipt = send(SYNC, "poison");
			send(SYNC, "after");
			return receipt;
		});

		assertThat(refused.await(TIMEOUT)).isEqualTo(new Outcome.Discarded(DiscardReason.REFUSED));
		eventually(() -> assertThat(received).containsExactly("before", "before", "before", "DISCARDED_BY_SENDER",
				"after"));
		eventually(() -> assertThat(this.app.failures()).anySatisfy((failure) -> {
			assertThat(failure.messages()).extracting(OutgoingMessage::payload).containsExactly("poison");
			assertThat(failure.cause()).hasMessageContaining("23514, constraint no_poison");
		}));
		assertThat(this.database.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.refused_message"))
			.containsExactly("poison");
	}

	@Test
	void rowUndoneBehindSpringsBackIsReportedAsInDoubt() {
		Receipt receipt = commit(() -> {
			jdbc().execute("SAVEPOINT own");
			Receipt held = send(SYNC, "undone");
			jdbc().execute("ROLLBACK TO own");
			return held;
		});

		assertThat(receipt.await(TIMEOUT)).isEqualTo(new Outcome.InDoubt());
		assertThat(stored()).isEmpty();
	}

	@Test
	void receiptHasItsPositionAfterSomeoneElseMovedAndTrimmedTheUnit() throws Exception {
		Receipt receipt;
		try (Connection other = lockLog()) {
			receipt = commit(() -> send(SYNC, "gone"));
			assertThat(this.app.pending(SYNC)).isOne();
			assertThat(this.app.broadcaster().flush(Duration.ZERO).pending()).isOne();
			other.createStatement()
				.execute("SELECT fastbus_log.move_staged(30000, 10, 1000, '{}', '{}'); "
						+ "SELECT fastbus_log.trim(30000, NULL, 0, NULL)");
			other.commit();
		}

		Outcome.Stored stored = (Outcome.Stored) receipt.await(TIMEOUT);
		assertThat(rows("fastbus_log.batch")).isZero();
		assertThat(this.database.queryStrings("SELECT sequence || ' ' || batch_id FROM fastbus_log.floor"))
			.containsExactly(stored.sequence() + " " + stored.position().batchId());
	}

	@Test
	void serializableTransactionsDoNotConflictOverTheStagingTable() {
		TransactionTemplate serializable = transaction(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
		serializable.setIsolationLevel(TransactionDefinition.ISOLATION_SERIALIZABLE);

		serializable.executeWithoutResult((outer) -> {
			send(SYNC, "first");
			serializable.execute((inner) -> send(SYNC, "inner")).await(TIMEOUT);
			send(SYNC, "second");
		});

		assertThat(stored()).containsExactly("inner", "first", "second");
	}

	@Test
	void expectedSequenceIsRejectedAndTheTransactionGoesOn() {
		transaction().executeWithoutResult((status) -> {
			assertRejected(Reason.TRANSACTION, "expected sequence", () -> bus(SYNC)
				.broadcast(OutgoingMessage.of(this.channel, "x").withExpectedSequence(ExpectedSequence.ofBus(0))));
			send(SYNC, "plain");
		});

		assertThat(stored()).containsExactly("plain");
	}

	@Test
	void transactionOnAnotherDatabaseCarriesQueuedModesButNotSync() {
		try (TestDatabase other = PostgresServer.shared().createDatabase()) {
			DataSourceTransactionManager manager = new DataSourceTransactionManager(other.dataSource());
			this.app.context().getBeanFactory().initializeBean(manager, "otherManager");

			// The outer transaction's connection is to the log's database, and no help.
			transaction()
				.executeWithoutResult((outer) -> new TransactionTemplate(manager).executeWithoutResult((status) -> {
					new JdbcTemplate(manager.getDataSource()).execute("CREATE TABLE kept ()");
					assertRejected(Reason.TRANSACTION, "another database", () -> send(SYNC, "sync"));
					send(DeliveryMode.RETRY, "queued");
				}));

			assertThat(other.queryLong("SELECT count(*) FROM kept")).isZero();
			assertThat(stored()).containsExactly("queued");
		}
	}

	private Receipt keyed(String text, String key) {
		return bus(SYNC).broadcast(OutgoingMessage.of(this.channel, text).withIdempotencyKey(key));
	}

	private static long sequence(Receipt receipt) {
		return ((Outcome.Stored) receipt.await(TIMEOUT)).sequence();
	}

}
