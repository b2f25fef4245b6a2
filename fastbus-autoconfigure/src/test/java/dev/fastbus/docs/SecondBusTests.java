package dev.fastbus.docs;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import org.springframework.boot.jdbc.autoconfigure.DataSourceTransactionManagerAutoConfiguration;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * The recipe that 0.1.0 documents for a second bus keeps working.
 */
class SecondBusTests {

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@Test
	void secondBusHasItsOwnLogAndRetention() {
		try (TestInstance instance = start()) {
			TelemetryBus telemetry = instance.bean(TelemetryBus.class);
			List<Object> received = new CopyOnWriteArrayList<>();
			Subscription subscription = telemetry.receiver()
				.subscribe("**", StartPosition.now(), new BroadcastHandler() {

					@Override
					public void onMessage(ReceivedMessage message) {
						received.add(message.text());
					}

					@Override
					public void onGap(Gap gap) {
						received.add(gap);
					}

				});
			Outcome order = instance.broadcaster().broadcast("events", "order").await(TestInstance.TIMEOUT);
			telemetry.broadcaster().broadcast("events", "reading").await(TestInstance.TIMEOUT);
			assertThat(subscription.awaitCaughtUp(TestInstance.TIMEOUT)).isTrue();
			assertThat(received).containsExactly("reading");
			instance.bean(BroadcastRetention.class).trimThrough(((Outcome.Stored) order).position());
			assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.message")).isZero();
			assertThat(this.database.queryLong("SELECT count(*) FROM telemetry_log.message")).isOne();
		}
	}

	@Test
	void secondBusTakesSqlAndBulks() {
		try (TestInstance instance = start()) {
			this.database.execute("SELECT telemetry_log.broadcast('events', 'sql')");
			await().atMost(TestInstance.TIMEOUT).until(() -> stored().contains("sql"));
			try (Bulk bulk = instance.bean(TelemetryBus.class).broadcaster().openBulk()) {
				bulk.add("events", "bulk");
				bulk.commit();
			}
			assertThat(stored()).containsExactly("sql", "bulk");
		}
	}

	@ParameterizedTest
	@EnumSource(names = { "SYNC", "RETRY" })
	void secondBusFollowsTheApplicationsTransactions(DeliveryMode mode) {
		try (TestInstance instance = start()) {
			Broadcaster telemetry = instance.bean(TelemetryBus.class).broadcaster().withMode(mode);
			TransactionTemplate transactions = new TransactionTemplate(instance.bean(PlatformTransactionManager.class));
			for (String end : List.of("rollback", "commit")) {
				transactions.executeWithoutResult((status) -> {
					instance.broadcaster().withMode(mode).broadcast("events", "order " + end);
					telemetry.broadcast("events", "reading " + end);
					if (end.equals("rollback")) {
						status.setRollbackOnly();
					}
				});
			}
			telemetry.flush(TestInstance.TIMEOUT);
			instance.broadcaster().flush(TestInstance.TIMEOUT);
			assertThat(stored()).containsExactly("reading commit");
			assertThat(this.database.queryStrings("SELECT encode(payload, 'escape') FROM fastbus_log.message"))
				.containsExactly("order commit");
		}
	}

	private TestInstance start() {
		return TestInstance.on(this.database)
			.with("telemetry.url=" + this.database.url(), "telemetry.username=" + this.database.username(),
					"telemetry.password=" + this.database.password())
			.withAutoConfiguration(DataSourceTransactionManagerAutoConfiguration.class)
			.withClasses(TelemetryBus.class)
			.start();
	}

	private List<String> stored() {
		return this.database
			.queryStrings("SELECT encode(payload, 'escape') FROM telemetry_log.message ORDER BY sequence");
	}

}
