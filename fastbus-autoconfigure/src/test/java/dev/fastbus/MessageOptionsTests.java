package dev.fastbus;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

@Tag("storage")
class MessageOptionsTests {

	private static final String APPEND = ".append";

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private final TestInstance instance = TestInstance.on(this.database, this.proxy.port()).start();

	@AfterEach
	void stop() {
		try (this.database; this.proxy) {
			this.instance.close();
		}
	}

	@Test
	void ofTwoInstancesRacingWithOneKeyExactlyOneWins() throws SQLException {
		List<Outcome> outcomes = race(keyed("k", "once"));

		assertThat(outcomes).map(Object::toString).containsExactlyInAnyOrder("stored as 1", "already stored as 1");
		assertThat(texts()).containsExactly("once");
	}

	@Test
	void ofTwoInstancesRacingWithOneExpectationExactlyOneWins() throws SQLException {
		List<Outcome> outcomes = race(expecting(ExpectedSequence.ofChannel(0), "once"));

		assertThat(outcomes).contains(Outcome.Discarded.unexpectedSequence(1));
		assertThat(outcomes).map(Object::toString).contains("stored as 1");
		assertThat(texts()).containsExactly("once");
	}

	@Test
	void retryAfterALostReplyFailsNeitherItsOwnExpectationNorItsOwnKey() {
		Fault lostReply = this.proxy.cutAfterCommit(APPEND);

		Outcome outcome = send(expecting(ExpectedSequence.ofBus(0), "once").withIdempotencyKey("k"));

		assertThat(lostReply.hasHappened()).isTrue();
		assertThat(outcome).hasToString("stored as 1");
		assertThat(texts()).containsExactly("once");
	}

	@Test
	void keysAndExpectationsSeeEarlierMessagesOfTheSameBatch() {
		try (TestInstance lingering = TestInstance.on(this.database).with("fastbus.batch.linger=9s").start()) {
			List<Receipt> receipts = Stream.of(keyed("a", "1"), keyed("a", "repeat"), keyed("b", "2"),
					expecting(ExpectedSequence.ofChannel(2), "3"), expecting(ExpectedSequence.ofChannel(2), "stale"),
					keyed("b", "repeat"), OutgoingMessage.of("orders", "4"))
				.map(lingering.broadcaster()::broadcast)
				.toList();
			lingering.broadcaster().flush(TIMEOUT);

			assertThat(receipts).map((receipt) -> receipt.await(TIMEOUT).toString())
				.containsExactly("stored as 1", "already stored as 1", "stored as 2", "stored as 3",
						"discarded (UNEXPECTED_SEQUENCE)", "already stored as 2", "stored as 4");
		}
		assertThat(texts()).containsExactly("1", "2", "3", "4");
	}

	@Test
	void keyIsFreeAgainAfterItsWindow() {
		try (TestInstance brief = TestInstance.on(this.database).with("fastbus.idempotency-window=200ms").start()) {
			brief.broadcaster().broadcast(keyed("k", "first")).await(TIMEOUT);
		}

		await().atMost(TIMEOUT).until(() -> send(keyed("k", "second")).toString().equals("stored as 2"));

		assertThat(send(keyed("k", "third"))).hasToString("already stored as 2");
		assertThat(this.database.queryLong("SELECT (extract(epoch FROM max(created_at) - min(created_at)) * 1000)::int "
				+ "FROM fastbus_log.message"))
			.isGreaterThanOrEqualTo(200);
	}

	@Test
	void mismatchDiscardsTheUnitWithTheActualValueAndNoLossNotice() {
		send(OutgoingMessage.of("orders", "1"));
		send(OutgoingMessage.of("stock", "2"));
		send(OutgoingMessage.of("other", "3"));

		assertThat(send(expecting(ExpectedSequence.ofBus(1), "x"))).isEqualTo(Outcome.Discarded.unexpectedSequence(3));
		assertThat(send(expecting(ExpectedSequence.ofChannel(3), "x")))
			.isEqualTo(Outcome.Discarded.unexpectedSequence(1));
		assertThat(
				send(OutgoingMessage.of("orders", "x"), expecting(ExpectedSequence.ofChannel("stock", 1), "with it")))
			.isEqualTo(Outcome.Discarded.unexpectedSequence(2));

		// A notice would have taken a sequence ahead of this message.
		assertThat(send(expecting(ExpectedSequence.ofChannel("stock", 2), "4"))).hasToString("stored as 4");
		assertThat(texts()).containsExactly("1", "2", "3", "4");
		this.instance.awaitFailures(4);
	}

	@Test
	void messagePastItsTimeToLiveIsNotDeliveredAndLeavesNoGap() {
		send(OutgoingMessage.of("orders", "lasting").withTimeToLive(Duration.ofHours(1)));
		send(OutgoingMessage.of("orders", "brief").withTimeToLive(Duration.ofMillis(300)));
		send(OutgoingMessage.of("orders", "for ever"));

		await().atMost(TIMEOUT).untilAsserted(() -> assertThat(replay()).containsExactly("lasting", "for ever"));
		assertThat(texts()).contains("brief");
	}

	@Test
	void bulkCountsARepeatAsStoredWithoutTakingItsSequence() {
		send(keyed("a", "1"));
		Bulk bulk = this.instance.broadcaster().openBulk();
		bulk.add(keyed("a", "repeat"));
		bulk.add(keyed("b", "2"));

		BulkResult result = bulk.commit(keyed("a", "repeat"));

		assertThat(result.stored()).isEqualTo(3);
		assertThat(List.of(result.firstSequence(), result.lastSequence())).containsOnly(OptionalLong.of(2));
		assertThat(texts()).containsExactly("1", "2");
	}

	/** Holds the log's lock until both instances wait for it. */
	private List<Outcome> race(OutgoingMessage message) throws SQLException {
		try (TestInstance other = TestInstance.on(this.database).start();
				Connection blocker = this.database.connect();
				Statement statement = blocker.createStatement()) {
			blocker.setAutoCommit(false);
			statement.execute("SELECT FROM fastbus_log.bus FOR UPDATE");
			List<Receipt> receipts = List.of(this.instance.broadcaster().broadcast(message),
					other.broadcaster().broadcast(message));
			await().atMost(TIMEOUT)
				.until(() -> this.database.queryLong("SELECT count(*) FROM pg_stat_activity "
						+ "WHERE datname = current_database() AND wait_event_type = 'Lock'") == 2);
			blocker.rollback();
			return receipts.stream().map((receipt) -> receipt.await(TIMEOUT)).toList();
		}
	}

	private List<String> replay() {
		List<String> seen = new CopyOnWriteArrayList<>();
		try (Subscription subscription = this.instance.receiver()
			.subscribe("orders", StartPosition.earliest(), new BroadcastHandler() {

				@Override
				public void onMessage(ReceivedMessage message) {
					seen.add(message.text());
				}

				@Override
				public void onGap(Gap gap) {
					seen.add(gap.toString());
				}

			})) {
			subscription.awaitCaughtUp(TIMEOUT);
		}
		return seen;
	}

	private Outcome send(OutgoingMessage... unit) {
		return this.instance.broadcaster().broadcastAll(List.of(unit)).await(TIMEOUT);
	}

	private List<String> texts() {
		return this.database
			.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence");
	}

	private static OutgoingMessage keyed(String key, String text) {
		return OutgoingMessage.of("orders", text).withIdempotencyKey(key);
	}

	private static OutgoingMessage expecting(ExpectedSequence expected, String text) {
		return OutgoingMessage.of("orders", text).withExpectedSequence(expected);
	}

}
