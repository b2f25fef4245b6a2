package dev.fastbus.transaction;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance.Lifecycle;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * One database for each class, and a new channel for each test.
 */
@org.junit.jupiter.api.TestInstance(Lifecycle.PER_CLASS)
abstract class TransactionTestCase {

	static final Outcome ROLLED_BACK = new Outcome.Discarded(DiscardReason.ROLLED_BACK);

	TestDatabase database;

	TestInstance app;

	String channel;

	private int tests;

	@BeforeAll
	void createDatabase() {
		this.database = TestLogs.migrated(PostgresServer.shared());
		this.database.execute("CREATE TABLE note (text text UNIQUE DEFERRABLE INITIALLY DEFERRED)");
	}

	@BeforeEach
	void nextChannel() {
		this.channel = "test." + (++this.tests);
		this.database.execute("DELETE FROM note");
	}

	@AfterEach
	void nothingStaysBoundToTheThread() {
		assertThat(TransactionSynchronizationManager.getResourceMap()).isEmpty();
	}

	@AfterAll
	void dropDatabase() {
		try {
			stop();
		}
		finally {
			this.database.close();
		}
	}

	void stop() {
		TestInstance stopping = this.app;
		this.app = null;
		if (stopping != null) {
			stopping.close();
		}
	}

	Broadcaster bus(DeliveryMode mode) {
		return this.app.broadcaster().withMode(mode);
	}

	Receipt send(DeliveryMode mode, String text) {
		return bus(mode).broadcast(this.channel, text);
	}

	JdbcTemplate jdbc() {
		return this.app.bean(JdbcTemplate.class);
	}

	void insert(String text) {
		jdbc().update("INSERT INTO note VALUES (?)", text);
	}

	TransactionTemplate transaction() {
		return transaction(TransactionDefinition.PROPAGATION_REQUIRED);
	}

	TransactionTemplate transaction(int propagation) {
		TransactionTemplate template = new TransactionTemplate(this.app.bean(PlatformTransactionManager.class));
		template.setPropagationBehavior(propagation);
		return template;
	}

	<T> T commit(Supplier<T> work) {
		return transaction().execute((status) -> work.get());
	}

	List<String> stored() {
		assertThat(this.app.broadcaster().flush(TIMEOUT).pending()).isZero();
		return inLog();
	}

	List<String> inLog() {
		return this.database.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message "
				+ "WHERE channel = '" + this.channel + "' ORDER BY sequence");
	}

	long rows(String table) {
		return this.database.queryLong("SELECT count(*) FROM " + table);
	}

	/** Keeps every instance from moving or appending until the connection is closed. */
	Connection lockLog() throws SQLException {
		Connection connection = this.database.connect();
		connection.setAutoCommit(false);
		try (Statement statement = connection.createStatement()) {
			statement.execute("SELECT FROM fastbus_log.bus FOR UPDATE");
		}
		return connection;
	}

	/** Returns the texts that the channel gets, and the reason of each gap. */
	List<String> receive(StartPosition start) {
		List<String> received = new CopyOnWriteArrayList<>();
		this.app.receiver().subscribe(this.channel, start, new BroadcastHandler() {
			@Override
			public void onMessage(ReceivedMessage message) {
				received.add(message.text());
			}

			@Override
			public void onGap(Gap gap) {
				received.add(gap.reason().name());
			}
		});
		return received;
	}

	static void afterCommit(int order, Runnable callback) {
		TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
			@Override
			public int getOrder() {
				return order;
			}

			@Override
			public void afterCommit() {
				callback.run();
			}
		});
	}

	static void eventually(ThrowingRunnable assertion) {
		Awaitility.await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(10)).untilAsserted(assertion);
	}

	static void assertRejected(BroadcastRejectedException.Reason reason, String message, ThrowingCallable call) {
		assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(call)
			.withMessageContaining(message)
			.satisfies((ex) -> assertThat(ex.reason()).isEqualTo(reason));
	}

}
