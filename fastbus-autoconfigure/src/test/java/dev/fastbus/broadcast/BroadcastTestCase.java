package dev.fastbus.broadcast;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.Broadcaster;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Gives each test a new database behind a fault proxy, and at most one instance on it.
 */
abstract class BroadcastTestCase {

	static final Duration TIMEOUT = TestInstance.TIMEOUT;

	static final String APPEND = ".append";

	final PostgresServer server = server();

	final TestDatabase database = TestLogs.migrated(this.server);

	final FaultProxy proxy = FaultProxy.start(this.server.port());

	TestInstance instance;

	PostgresServer server() {
		return PostgresServer.shared();
	}

	TestInstance.Builder builder(String... properties) {
		return TestInstance.on(this.database, this.proxy.port())
			.with("fastbus.retry.initial-backoff=10ms", "fastbus.retry.max-backoff=100ms")
			.with(properties);
	}

	Broadcaster start(String... properties) {
		return start(builder(properties));
	}

	Broadcaster start(TestInstance.Builder builder) {
		this.instance = builder.start();
		return this.instance.broadcaster();
	}

	@AfterEach
	void closeAll() {
		try (this.database; this.proxy) {
			if (this.instance != null) {
				this.instance.close();
			}
		}
	}

	List<String> stored() {
		return this.database
			.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence");
	}

	void refusePayloadsWith(String text) {
		this.database.execute("ALTER TABLE fastbus_log.batch ADD CONSTRAINT no_poison CHECK (position('" + text
				+ "'::bytea IN body) = 0)");
	}

	/** Holds the log's lock until the returned connection is closed. */
	Connection lockLog() throws SQLException {
		Connection connection = this.database.connect();
		connection.setAutoCommit(false);
		try (Statement statement = connection.createStatement()) {
			statement.execute("SELECT FROM fastbus_log.bus FOR UPDATE");
		}
		return connection;
	}

	void awaitWriterAtLock() {
		eventually(() -> assertThat(this.database.queryLong("SELECT count(*) FROM pg_stat_activity "
				+ "WHERE datname = current_database() AND wait_event_type = 'Lock'"))
			.isPositive());
	}

	void awaitRetry() {
		eventually(() -> assertThat(this.instance.count("write.retries")).isPositive());
	}

	static void eventually(ThrowingRunnable assertion) {
		await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(5)).untilAsserted(assertion);
	}

	/** Returns a message's outcome, whether its mode returns or throws it. */
	static Outcome outcomeOf(Broadcaster broadcaster, String payload) {
		try {
			return broadcaster.broadcast("orders", payload).await(TIMEOUT);
		}
		catch (BroadcastFailedException ex) {
			return ex.outcome();
		}
	}

	static Outcome discarded(DiscardReason reason) {
		return new Outcome.Discarded(reason);
	}

	static List<Object> payloads(List<BroadcastFailure> failures) {
		return failures.stream()
			.flatMap((failure) -> failure.messages().stream())
			.map(OutgoingMessage::payload)
			.toList();
	}

}
