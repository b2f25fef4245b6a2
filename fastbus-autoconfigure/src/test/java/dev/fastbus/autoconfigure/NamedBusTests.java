package dev.fastbus.autoconfigure;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.BroadcastListener;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bus;
import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DurableListeners;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.TestInstance;
import dev.fastbus.actuate.FastbusEndpoint;
import dev.fastbus.actuate.FastbusHealthIndicator;
import dev.fastbus.test.TestBus;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.beans.factory.annotation.BeanFactoryAnnotationUtils;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.Status;
import org.springframework.context.event.EventListener;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.awaitility.Awaitility.await;

class NamedBusTests {

	private static final String AUDIT = "fastbus.buses.audit.";

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void twoBusesShareNoMessageMeterOrRetention(boolean twoDatabases) {
		try (TestDatabase other = PostgresServer.shared().createDatabase();
				TestInstance instance = TestInstance.on(this.database)
					.with(AUDIT + "datasource.url=" + (twoDatabases ? other.url() : ""),
							"fastbus.retention.max-size=1B", "fastbus.retention.automatic=false")
					.withClasses(Shop.class)
					.start()) {
			Shop shop = instance.bean(Shop.class);

			shop.orders.broadcast("events", "order").await(TIMEOUT);
			shop.audit.broadcast("events", "first").await(TIMEOUT);
			shop.audit.broadcast("events", "second").await(TIMEOUT);

			await().atMost(TIMEOUT)
				.untilAsserted(() -> assertThat(shop.heard).containsExactlyInAnyOrder("default order", "audit first",
						"audit second", "durable default order", "durable audit first", "durable audit second"));
			assertThat(instance.count("messages.stored", "bus", "default")).isOne();
			assertThat(instance.count("messages.stored", "bus", "audit")).isEqualTo(2);
			assertThat(instance.registry().getMeters()).isNotEmpty()
				.allMatch((meter) -> meter.getId().getTag("bus") != null);
			assertThat(instance.bean(BroadcastRetention.class).trim()).isOne();
			assertThat(audit(instance, BroadcastRetention.class).trim()).isZero();
			assertThat(texts(twoDatabases ? other : this.database, "fastbus_audit")).containsExactly("first", "second");
		}
	}

	@ParameterizedTest
	@EnumSource(names = { "SYNC", "RETRY" })
	void bothBusesFollowOneTransaction(DeliveryMode mode) {
		try (TestInstance instance = TestInstance.on(this.database)
			.with("fastbus.mode=" + mode, "fastbus.buses.audit=")
			.withClasses(Shop.class)
			.start()) {
			Shop shop = instance.bean(Shop.class);
			for (String end : List.of("rollback", "commit")) {
				instance.bean(TransactionTemplate.class).executeWithoutResult((status) -> {
					shop.orders.broadcast("events", "order " + end);
					shop.audit.broadcast("events", "entry " + end);
					if (end.equals("rollback")) {
						status.setRollbackOnly();
					}
				});
			}
			shop.orders.flush(TIMEOUT);
			shop.audit.flush(TIMEOUT);

			assertThat(texts(this.database, "fastbus_log")).containsExactly("order commit");
			assertThat(texts(this.database, "fastbus_audit")).containsExactly("entry commit");
			assertThat(instance.count("messages.stored", "bus", "audit", "mode", mode.label())).isOne();
		}
	}

	@Test
	void oneBussOutageShowsUnderItsNameAndItsSpoolStaysItsOwn(@TempDir Path spool) {
		try (FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port())) {
			String[] properties = { "fastbus.mode=store-and-forward", "fastbus.spool.directory=" + spool,
					"fastbus.spool.scan-interval=10ms", "fastbus.shutdown-timeout=200ms",
					"management.endpoints.web.exposure.include=fastbus",
					AUDIT + "datasource.url=" + this.database.url(proxy.port()) };
			try (TestInstance instance = TestInstance.on(this.database)
				.with(properties)
				.withClasses(Losses.class)
				.start()) {
				proxy.refuse();
				audit(instance, Broadcaster.class).broadcast("events", "entry");
				instance.broadcaster().broadcast("events", "order").await(TIMEOUT);

				await().atMost(TIMEOUT).untilAsserted(() -> {
					Health health = instance.bean(FastbusHealthIndicator.class).health();
					assertThat(health.getStatus()).isEqualTo(Status.DOWN);
					assertThat(health.getDetails().get("spool")).isEqualTo(Map.of("status", "UP"));
					assertThat(health.getDetails().get("buses")).asString().contains("audit=", "paused with 1 pending");
					assertThat(instance.bean(Losses.class).buses).containsExactly("audit");
				});
				FastbusEndpoint endpoint = instance.bean(FastbusEndpoint.class);
				assertThat(endpoint.describe().buses()).containsExactly("default", "audit");
				assertThat(endpoint.describe().spool().paused()).isFalse();
				assertThat(endpoint.describeBus("audit").spool().paused()).isTrue();
				assertThat(endpoint.describeBus("other")).isNull();
			}
			proxy.restore();
			try (TestInstance instance = TestInstance.on(this.database).with(properties).start()) {
				await().atMost(TIMEOUT)
					.untilAsserted(() -> assertThat(texts(this.database, "fastbus_audit")).containsExactly("entry"));
				assertThat(texts(this.database, "fastbus_log")).containsExactly("order");
				assertThat(instance.bus().spool().spoolStatus().refusedSlots()).isEmpty();
			}
		}
	}

	@Test
	void eachBusHasItsOwnTestBusAndEachPartIsSelectedByName() {
		try (TestInstance instance = TestInstance.builder()
			.with("fastbus.store=memory", AUDIT + "mode=sync")
			.lazily()
			.withClasses(Shop.class)
			.start()) {
			Shop shop = instance.bean(Shop.class);
			shop.audit.broadcast("events", "entry");
			audit(instance, TestBus.class).provokeDiscarded("events");

			assertThat(audit(instance, TestBus.class).sent("**")).extracting(ReceivedMessage::text)
				.containsExactly("entry");
			assertThat(instance.bean(TestBus.class).sent("**")).isEmpty();
			assertThat(shop.heard).contains("audit entry", "audit gap").noneMatch((each) -> each.contains("default"));
			Bus audit = audit(instance, Bus.class);
			assertThat(audit.name()).isEqualTo("audit");
			assertThat(audit(instance, BroadcastHistory.class)).isSameAs(audit.history());
			assertThat(audit(instance, DurableListeners.class)).isSameAs(audit.durableListeners());
			assertThat(audit(instance, Receiver.class)).isNotSameAs(instance.receiver());
			assertThat(instance.bean(Bus.class).name()).isEqualTo("default");
		}
	}

	@Test
	void twoBusesOnOneSchemaStopStartUpByWhicheverRoute() {
		try (FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port())) {
			for (String url : List.of("", this.database.url(proxy.port()))) {
				assertThatException()
					.isThrownBy(TestInstance.on(this.database)
						.with(AUDIT + "schema.name=fastbus_log", AUDIT + "datasource.url=" + url)::start)
					.withStackTraceContaining("The buses 'default' and 'audit' are on one schema");
			}
			await().atMost(TIMEOUT).until(() -> proxy.openConnections() == 0);
		}
	}

	@Test
	void unknownBusStopsStartUpAndListsTheKnownOnes() {
		String[] properties = { "fastbus.store=memory", "fastbus.buses.audits.mode=sync" };
		String explanation = "There is no bus 'audit'. The buses are [default, audits]";

		assertThatException()
			.isThrownBy(TestInstance.builder().with(properties).withClasses(AuditListener.class)::start)
			.withStackTraceContaining("AuditListener.on")
			.withStackTraceContaining(explanation);
		TestInstance.Builder injecting = TestInstance.builder().with(properties).withClasses(Shop.class);
		injecting.customize((context) -> assertThatException().isThrownBy(injecting::start)
			.satisfies((failure) -> assertThat(
					new UnknownBusFailureAnalyzer(context.getEnvironment()).analyze(failure).getDescription())
				.contains(explanation)));
	}

	private static <T> T audit(TestInstance instance, Class<T> type) {
		return BeanFactoryAnnotationUtils.qualifiedBeanOfType(instance.context().getBeanFactory(), type, "audit");
	}

	private static List<String> texts(TestDatabase database, String schema) {
		return database.queryStrings("SELECT encode(payload, 'escape') FROM " + schema + ".message ORDER BY sequence");
	}

	static class Shop {

		final List<String> heard = new CopyOnWriteArrayList<>();

		final Broadcaster orders;

		final Broadcaster audit;

		Shop(Broadcaster orders, @Qualifier("audit") Broadcaster audit) {
			this.orders = orders;
			this.audit = audit;
		}

		@BroadcastListener("**")
		void onDefault(String text) {
			this.heard.add("default " + text);
		}

		@BroadcastListener(value = "**", durable = "keeper")
		void keepDefault(String text) {
			this.heard.add("durable default " + text);
		}

		@BroadcastListener("**")
		void onDefaultGap(Gap gap) {
			this.heard.add("default gap");
		}

		@BroadcastListener(value = "**", bus = "audit")
		void onAudit(String text) {
			this.heard.add("audit " + text);
		}

		@BroadcastListener(value = "**", durable = "keeper", bus = "audit")
		void keepAudit(String text) {
			this.heard.add("durable audit " + text);
		}

		@BroadcastListener(value = "**", bus = "audit")
		void onAuditGap(Gap gap) {
			this.heard.add("audit gap");
		}

	}

	static class AuditListener {

		@BroadcastListener(value = "**", bus = "audit")
		void on(String text) {
		}

	}

	static class Losses {

		final List<String> buses = new CopyOnWriteArrayList<>();

		@EventListener
		void on(ConnectionLostEvent event) {
			this.buses.add(event.bus());
		}

	}

}
