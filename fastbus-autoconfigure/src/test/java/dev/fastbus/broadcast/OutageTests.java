package dev.fastbus.broadcast;

import java.sql.Connection;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastFailure;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import dev.fastbus.support.LastFailure;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;

@Tag("storage")
class OutageTests extends BroadcastTestCase {

	@AutoClose
	private static final PostgresServer OWN_SERVER = PostgresServer.builder().start();

	@Override
	PostgresServer server() {
		return OWN_SERVER;
	}

	@Override
	TestInstance.Builder builder(String... properties) {
		return super.builder("fastbus.retry.max-attempts=1000").with(properties);
	}

	@Test
	void serverRestartIsRetried() {
		Broadcaster broadcaster = start();
		assertRetried(broadcaster, this.server::stop, this.server::start);
	}

	@Test
	void backendTerminatedInTheMiddleOfAWriteIsRetried() throws Exception {
		Broadcaster broadcaster = start();
		Receipt receipt;
		try (Connection lock = lockLog()) {
			receipt = broadcaster.broadcast("orders", "kept");
			awaitWriterAtLock();
			terminateBackends("wait_event_type = 'Lock'");
			awaitRetry();
		}
		assertStoredOnce(receipt);
	}

	@Test
	void readOnlyServerIsRetried() {
		Broadcaster broadcaster = start();
		assertRetried(broadcaster, () -> reconnectWith("SET default_transaction_read_only = on"),
				() -> this.database.execute("BEGIN READ WRITE; ALTER DATABASE " + this.database.name()
						+ " RESET default_transaction_read_only; COMMIT"));
		assertLastFailure("25006");
	}

	@Test
	void lockTimeoutIsRetried() throws Exception {
		Broadcaster broadcaster = start();
		reconnectWith("SET lock_timeout = '20ms'");
		Receipt receipt;
		try (Connection lock = lockLog()) {
			receipt = broadcaster.broadcast("orders", "kept");
			eventually(() -> assertLastFailure("55P03"));
		}
		assertStoredOnce(receipt);
	}

	@Test
	void tooManyConnectionsIsRetried() {
		String role = this.database.createRole("secret");
		Broadcaster broadcaster = startAs(role);
		assertRetried(broadcaster, () -> {
			this.database.execute("ALTER ROLE " + role + " CONNECTION LIMIT 0");
			terminateBackends("true");
		}, () -> {
			eventually(() -> assertLastFailure("53300"));
			this.database.execute("ALTER ROLE " + role + " CONNECTION LIMIT -1");
		});
	}

	@Test
	void serverAtALimitOfItsOwnIsRetried() {
		// The code of a full NOTIFY queue, and of a server near transaction id
		// wraparound.
		assertRetried(start(), () -> this.database.execute("""
				CREATE FUNCTION at_limit() RETURNS trigger LANGUAGE plpgsql AS
				$$ BEGIN RAISE program_limit_exceeded; END $$;
				CREATE TRIGGER at_limit BEFORE INSERT ON fastbus_log.batch FOR EACH ROW EXECUTE FUNCTION at_limit()"""),
				() -> this.database.execute("DROP TRIGGER at_limit ON fastbus_log.batch"));
	}

	@ParameterizedTest
	@ValueSource(ints = { 4_000, 20_000 })
	void messageTooLargeForAnIndexIsRefused(int size) {
		Broadcaster broadcaster = start();
		this.database.execute("CREATE INDEX ON fastbus_log.batch (body)");
		byte[] payload = new byte[size];
		new Random(1).nextBytes(payload);
		assertThat(broadcaster.broadcast("orders", payload).await(TIMEOUT)).isEqualTo(discarded(DiscardReason.REFUSED));
	}

	@Test
	void silentPeerIsRetried() {
		assertRetried(start("fastbus.write-timeout=1s"), this.proxy::silence, this.proxy::restore);
	}

	@Test
	void silentPeerDuringALargeWriteIsRetried() {
		Broadcaster broadcaster = start("fastbus.write-timeout=2s", "fastbus.max-message-size=16MB");
		OutgoingMessage large = OutgoingMessage.of("large", new byte[16 * 1024 * 1024]);
		broadcaster.broadcast("orders", "warm").await(TIMEOUT);
		this.proxy.silence();
		Receipt receipt = broadcaster.broadcast(large);
		awaitRetry();
		this.proxy.restore();
		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.message WHERE channel = 'large'")).isOne();
	}

	@Test
	void wrongPasswordIsNotRetried() {
		String role = this.database.createRole("secret");
		Broadcaster broadcaster = startAs(role);
		this.database.execute("ALTER ROLE " + role + " PASSWORD 'rotated'");
		terminateBackends("true");
		// This one may meet the dead connection first, and so be retried once.
		assertThat(outcomeOf(broadcaster, "first")).isNotInstanceOf(Outcome.Stored.class);
		long retries = this.instance.count("write.retries");
		assertThat(outcomeOf(broadcaster, "second")).isEqualTo(discarded(DiscardReason.PERMANENT_ERROR));
		BroadcastFailure failure = this.instance.awaitFailures(2).get(1);
		assertThat(failure.attempts()).isOne();
		assertThat(failure.cause()).hasMessageContaining("28P01");
		assertThat(this.instance.count("write.retries")).isEqualTo(retries);
	}

	@Test
	void exhaustedRetriesAreReportedWithTheirAttempts() {
		Broadcaster broadcaster = start("fastbus.retry.max-attempts=3");
		IntStream.range(0, 3).forEach((i) -> this.proxy.cutBefore(APPEND));
		assertThat(outcomeOf(broadcaster, "lost")).isEqualTo(discarded(DiscardReason.RETRIES_EXHAUSTED));
		assertThat(this.instance.awaitFailures(1).get(0).attempts()).isEqualTo(3);
		assertThat(this.instance.count("write.retries")).isEqualTo(2);
		assertThat(this.instance.count("messages.discarded", "reason", "retries-exhausted")).isOne();
	}

	@Test
	void retryTimeoutRunsFromAcceptanceAlsoForMessagesThatWereNeverTried() {
		Broadcaster broadcaster = start("fastbus.retry.timeout=500ms", "fastbus.batch.max-messages=1");
		this.database.execute(
				"""
						CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS
						$$ BEGIN RAISE 'no space left' USING ERRCODE = '53100'; END $$;
						CREATE TRIGGER full_disk BEFORE INSERT ON fastbus_log.batch FOR EACH ROW EXECUTE FUNCTION full_disk()""");
		List<Receipt> receipts = IntStream.range(0, 200).mapToObj((i) -> broadcaster.broadcast("orders", "m")).toList();
		assertThat(broadcaster.flush(TIMEOUT).pending()).isZero();
		assertThat(receipts).allMatch((receipt) -> receipt.await(TIMEOUT).equals(discarded(DiscardReason.TIMED_OUT)));
		assertThat(this.instance.awaitFailures(200).get(0).cause()).hasMessageContaining("fastbus.retry.timeout");
	}

	private Broadcaster startAs(String role) {
		this.database.execute("DROP SCHEMA fastbus_log CASCADE");
		this.database.execute("GRANT ALL ON DATABASE " + this.database.name() + " TO " + role);
		return start("spring.datasource.username=" + role, "spring.datasource.password=secret");
	}

	private void assertRetried(Broadcaster broadcaster, Runnable fail, Runnable mend) {
		fail.run();
		Receipt receipt = broadcaster.broadcast("orders", "kept");
		try {
			eventually(() -> assertThat(this.instance.count("write.retries")).isGreaterThan(1));
		}
		finally {
			mend.run();
		}
		assertStoredOnce(receipt);
	}

	private void assertStoredOnce(Receipt receipt) {
		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		assertThat(stored()).containsExactly("kept");
	}

	private void assertLastFailure(String sqlState) {
		LastFailure lastFailure = this.instance.bus().outboxes().status(DeliveryMode.RETRY).lastFailure();
		assertThat(lastFailure).isNotNull();
		assertThat(lastFailure.cause()).hasMessageContaining(sqlState);
	}

	private void reconnectWith(String setting) {
		this.database.execute("ALTER DATABASE " + this.database.name() + " " + setting);
		terminateBackends("true");
	}

	private void terminateBackends(String condition) {
		this.database.execute("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity "
				+ "WHERE datname = current_database() AND application_name = 'fastbus' AND " + condition);
	}

}
