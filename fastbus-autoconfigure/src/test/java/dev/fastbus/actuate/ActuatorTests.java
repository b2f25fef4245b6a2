package dev.fastbus.actuate;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CountDownLatch;

import dev.fastbus.BroadcastListener;
import dev.fastbus.DeliveryMode;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.actuate.BusDescriptor.ChannelRule;
import dev.fastbus.actuate.BusDescriptor.Log;
import dev.fastbus.broadcast.Outbox.Status;
import dev.fastbus.health.BusHealth;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.support.LastFailure;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.boot.convert.ApplicationConversionService;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

class ActuatorTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	@AfterEach
	void close() {
		this.proxy.close();
		this.database.close();
	}

	@Test
	void outageTakesEachPartDownUntilItEnds(@TempDir Path spool) {
		try (TestInstance instance = instance("fastbus.spool.directory=" + spool).withClasses(Blocking.class).start()) {
			await().until(() -> describe(instance).log() != null);
			assertThat(health(instance).at("/details/spool/status").asString()).isEqualTo("UP");

			this.proxy.refuse();
			instance.broadcaster().broadcast("a", "secret");
			instance.broadcaster().withMode(DeliveryMode.STORE_AND_FORWARD).broadcast("a", "secret");

			await().untilAsserted(() -> assertThat(health(instance).get("details").findValuesAsString("status"))
				.containsExactly("DOWN", "DOWN", "DOWN"));
			assertThat(status(instance)).isEqualTo("DOWN");
			assertThat(health(instance).at("/details/writer/problems/0").asString()).startsWith("retry has 1 pending");
			assertThat(instance.registry().get("fastbus.health").tag("part", "reader").gauge().value()).isZero();
			BusDescriptor bus = describe(instance);
			assertThat(bus.queues().get("retry").lastFailure()).isNotNull();
			assertThat(bus.spool().paused()).isTrue();
			assertThat(bus.log().current()).isFalse();
			assertThat(bus + " " + health(instance)).doesNotContain("secret");

			this.proxy.restore();

			await().until(() -> status(instance).equals("UP"));
		}
	}

	@Test
	void backgroundStartIsDownUntilTheDatabaseHasAnswered() {
		this.proxy.silence();
		try (TestInstance instance = instance("fastbus.startup.mode=background").start()) {
			assertThat(status(instance)).isEqualTo("DOWN");
			assertThat(health(instance).at("/details/writer/problems/0").asString()).contains("not ready");
			assertThat(instance.registry().get("fastbus.health").tag("part", "reader").gauge().value()).isZero();

			this.proxy.restore();

			await().until(() -> status(instance).equals("UP"));
		}
	}

	@Test
	void healthAsksTheDatabaseNothing() {
		try (TestInstance instance = instance("fastbus.write-timeout=1h").start()) {
			this.proxy.silence();

			// A question would wait out the hour.
			await().until(() -> status(instance).equals("UP"));
			await().until(() -> describe(instance).log() == null);

			this.proxy.restore();
		}
	}

	@Test
	void failureOfAnIdleWriterStopsCounting() {
		Instant then = Instant.now();
		LastFailure lastFailure = new LastFailure(new IOException(), then, true);

		assertThat(BusHealth.isFailing(Status.IDLE.with(lastFailure), then.plusSeconds(9))).isTrue();
		assertThat(BusHealth.isFailing(Status.IDLE.with(lastFailure), then.plusSeconds(11))).isFalse();
		assertThat(BusHealth.isFailing(new Status(1, 1, Duration.ZERO, lastFailure), then.plusSeconds(11))).isTrue();
	}

	@Test
	void stoppedDurableListenerIsNamed() {
		try (TestInstance instance = instance("fastbus.durable.max-attempts=1").withClasses(Failing.class).start()) {
			instance.broadcaster().broadcast("orders", "secret");

			await().until(() -> status(instance).equals("DOWN"));

			assertThat(health(instance).at("/details/durable-listeners/problems/0").asString()).startsWith("billing");
			assertThat(describe(instance).durableListeners()).singleElement()
				.satisfies((listener) -> assertThat(listener.state()).isEqualTo("stopped"));
			assertThat(describe(instance) + " " + health(instance)).doesNotContain("secret");
		}
	}

	@Test
	void endpointShowsModesRangeAndLag() {
		try (TestInstance instance = instance("fastbus.channels[0].pattern=audit.**", "fastbus.channels[0].mode=sync")
			.withClasses(Blocking.class)
			.start()) {
			for (int i = 0; i < 3; i++) {
				instance.broadcaster().broadcast(OutgoingMessage.of("slow", "secret")).await(TIMEOUT);
			}

			await().until(() -> new Log(0, 3, true).equals(describe(instance).log()));

			BusDescriptor bus = describe(instance);
			instance.bean(Blocking.class).release.countDown();
			assertThat(bus.mode()).isEqualTo("retry");
			assertThat(bus.channels()).containsExactly(new ChannelRule("audit.**", "sync"));
			assertThat(bus.queues()).containsOnlyKeys("sync", "retry", "report-and-discard");
			assertThat(bus.listeners()).singleElement().satisfies((listener) -> {
				assertThat(listener.pattern()).isEqualTo("slow");
				assertThat(listener.lag()).isBetween(2L, 3L);
			});
		}
	}

	@Test
	void lazySenderKnowsTheRangeAndIsOutOfServiceWhileStopped() {
		try (TestInstance instance = instance().lazily().start()) {
			assertThat(instance.registry().find("fastbus.health").gauges()).hasSize(4);
			instance.broadcaster().broadcast("a", "x").await(TIMEOUT);
			await().until(() -> new Log(0, 1, true).equals(describe(instance).log()));

			instance.context().stop();
			assertThat(status(instance)).isEqualTo("OUT_OF_SERVICE");
			instance.context().start();
			assertThat(status(instance)).isEqualTo("UP");
		}
	}

	@Test
	void bothBackOff() {
		try (TestInstance instance = instance("management.health.fastbus.enabled=false",
				"management.endpoints.web.exposure.include=health")
			.start()) {
			assertThat(instance.context().getBeanNamesForType(FastbusHealthIndicator.class)).isEmpty();
			assertThat(instance.context().getBeanNamesForType(FastbusEndpoint.class)).isEmpty();
		}
	}

	private TestInstance.Builder instance(String... properties) {
		return TestInstance.on(this.database, this.proxy.port())
			.customize((context) -> context.getEnvironment().setConversionService(new ApplicationConversionService()))
			.with("management.endpoints.web.exposure.include=fastbus", "fastbus.retry.max-backoff=100ms",
					"fastbus.retry.max-attempts=10000")
			.with(properties);
	}

	private static ConditionFactory await() {
		return Awaitility.await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(10));
	}

	private static String status(TestInstance instance) {
		return instance.bean(FastbusHealthIndicator.class).health().getStatus().getCode();
	}

	private static JsonNode health(TestInstance instance) {
		return JsonMapper.shared().valueToTree(instance.bean(FastbusHealthIndicator.class).health());
	}

	private static BusDescriptor describe(TestInstance instance) {
		return instance.bean(FastbusEndpoint.class).describe();
	}

	static class Blocking {

		final CountDownLatch release = new CountDownLatch(1);

		@BroadcastListener("slow")
		void on(String text) throws InterruptedException {
			this.release.await();
		}

	}

	static class Failing {

		@BroadcastListener(value = "orders", durable = "billing")
		void on(String text) {
			throw new IllegalStateException(text);
		}

	}

}
