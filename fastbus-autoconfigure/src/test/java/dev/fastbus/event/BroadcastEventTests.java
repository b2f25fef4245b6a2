package dev.fastbus.event;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.TestInstance;
import dev.fastbus.event.shop.Shop;
import dev.fastbus.event.shop.Shop.Asked;
import dev.fastbus.event.shop.Shop.Card;
import dev.fastbus.event.shop.Shop.Noted;
import dev.fastbus.event.shop.Shop.Placed;
import dev.fastbus.event.shop.Shop.Shipped;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Events between instances on PostgreSQL.
 */
class BroadcastEventTests {

	private static final Map<DeliveryMode, TestInstance> INSTANCES = new EnumMap<>(DeliveryMode.class);

	private static TestDatabase database;

	@BeforeAll
	static void start(@TempDir Path spool) {
		database = PostgresServer.shared().createDatabase();
		for (DeliveryMode mode : DeliveryMode.values()) {
			TestInstance.Builder builder = TestInstance.on(database)
				.withClasses(Shop.class)
				.with("fastbus.mode=" + mode);
			if (mode == DeliveryMode.STORE_AND_FORWARD) {
				builder.with("fastbus.spool.directory=" + spool).lazily();
			}
			INSTANCES.put(mode, builder.start());
		}
	}

	@AfterAll
	static void stop() {
		INSTANCES.values().forEach(TestInstance::close);
		database.close();
	}

	@BeforeEach
	void forget() {
		INSTANCES.values().forEach((instance) -> heard(instance).clear());
	}

	@ParameterizedTest
	@EnumSource
	void commitReachesEachListenerOnceOnEachInstanceAndRollbackNoOther(DeliveryMode mode) {
		TestInstance sender = INSTANCES.get(mode);

		rollBack(sender, new Shipped("undone"));
		assertThat(heard(sender).remove(0)).isEqualTo("plain undone");
		commit(sender, new Shipped("1"));

		assertThat(heardByEach())
			.allSatisfy((heard) -> assertThat(heard).containsExactly("plain 1", "before 1", "after 1"));
	}

	@Test
	void furtherEventsAreHeardOnceOnEachInstance() {
		commit(sender(), new Placed());

		assertThat(heardByEach()).allSatisfy((heard) -> assertThat(heard).containsExactlyInAnyOrder("noted returned",
				"noted published", "noted indirect"));
	}

	@Test
	void eventsThatListenersReturnForLaterAreHeardOnceOnEachInstance() {
		commit(sender(), new Asked());
		assertThat(heardByEach()).containsOnly(List.of());

		INSTANCES.values().forEach((instance) -> instance.bean(Shop.class).answer.complete("yes"));

		assertThat(heardByEach())
			.allSatisfy((heard) -> assertThat(heard).containsExactlyInAnyOrder("noted future yes", "noted mono yes"));
	}

	@Test
	void whatARollbackListenerPublishesReachesAll() {
		rollBack(sender(), new Shipped("regretted"));

		assertThat(heardByEach()).allSatisfy((heard) -> assertThat(heard).containsOnlyOnce("noted rollback"));
	}

	@Test
	void typesKeepTheirOrderAndSubtypesTheirClass() {
		List<String> expected = new ArrayList<>();
		for (int i = 0; i < 50; i++) {
			sender().context().publishEvent(new Noted("" + i));
			sender().context().publishEvent(new Card("" + i));
			expected.addAll(List.of("noted " + i, "paid " + i));
		}

		assertThat(heardByEach()).containsOnly(expected);
	}

	@Test
	void plainMessagesAreEventsEverywhereAndABadOneStopsNoOther() {
		Broadcaster broadcaster = sender().broadcaster();
		broadcaster.broadcast("shop.shipped", new Shipped("poison"));
		broadcaster.broadcast("shop.shipped", "[");
		broadcaster.broadcast("shop.other", "not an event");
		broadcaster.broadcast("shop.notes.added", new Noted("next"));

		assertThat(heardByEach()).containsOnly(List.of("gap UNDECODABLE", "noted next"));
	}

	private static TestInstance sender() {
		return INSTANCES.get(DeliveryMode.RETRY);
	}

	private static void commit(TestInstance instance, Object event) {
		instance.bean(TransactionTemplate.class)
			.executeWithoutResult((status) -> instance.context().publishEvent(event));
	}

	private static void rollBack(TestInstance instance, Object event) {
		instance.bean(TransactionTemplate.class).executeWithoutResult((status) -> {
			instance.context().publishEvent(event);
			status.setRollbackOnly();
		});
	}

	// The second round comes after any echo that the first one's events caused.
	private static List<List<String>> heardByEach() {
		for (int round = 0; round < 2; round++) {
			for (TestInstance instance : INSTANCES.values()) {
				instance.broadcaster().broadcast("shop.notes.added", new Noted("end"));
				await().atMost(TIMEOUT)
					.pollInterval(Duration.ofMillis(5))
					.until(() -> INSTANCES.values().stream().allMatch((each) -> heard(each).contains("noted end")));
				INSTANCES.values().forEach((each) -> heard(each).remove("noted end"));
			}
		}
		return INSTANCES.values().stream().map(BroadcastEventTests::heard).toList();
	}

	private static List<String> heard(TestInstance instance) {
		return instance.bean(Shop.class).heard;
	}

}
