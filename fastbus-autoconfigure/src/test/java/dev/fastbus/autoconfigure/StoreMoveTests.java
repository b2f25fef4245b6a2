package dev.fastbus.autoconfigure;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.NatsServer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.RequiresNats;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

import org.springframework.context.annotation.Bean;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

@RequiresNats
class StoreMoveTests {

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@Test
	void receiversOnEachStoreGetAGapForWhatIsSentToTheOther() {
		try (TestInstance old = TestInstance.on(this.database).withClasses(Orders.class).start()) {
			Position saved = send(old, "before");
			try (TestInstance moved = startMoved(Orders.class)) {
				awaitHeard(moved, "gap");
				awaitHeard(old, "before", "gap");
				awaitSilence(old, moved);

				send(old, "on the old store");
				awaitHeard(moved, "gap");
				awaitHeard(old, "on the old store");
				send(moved, "on the new store");
				awaitHeard(old, "gap");
				awaitHeard(moved, "on the new store");

				Orders resumed = new Orders();
				moved.bean(Receiver.class).subscribe("orders", StartPosition.after(saved), resumed);
				await().atMost(TIMEOUT)
					.untilAsserted(() -> assertThat(resumed.heard).startsWith("gap").endsWith("on the new store"));
			}
		}
	}

	@Test
	void oldReceiversGetAGapForWhatANewInstanceSendsAsItStops() {
		try (TestInstance old = TestInstance.on(this.database).withClasses(Orders.class).start()) {
			try (TestInstance moved = startMoved(Orders.class, Farewell.class)) {
				awaitHeard(old, "gap");
				awaitSilence(old, moved);
			}

			awaitHeard(old, "gap");
		}
	}

	@Test
	void busToMoveFromMustBeANamedOne() {
		assertThatThrownBy(() -> TestInstance.on(this.database).with("fastbus.moving-from=default").start())
			.hasStackTraceContaining("fastbus.moving-from");
	}

	private TestInstance startMoved(Class<?>... classes) {
		return TestInstance.on(this.database)
			.with("fastbus.store=jetstream", "fastbus.jetstream.servers=" + NatsServer.shared().url(),
					"fastbus.schema.name=" + NatsServer.newStreamName(), "fastbus.moving-from=old",
					"fastbus.buses.old.store=postgres", "fastbus.buses.old.schema.name=fastbus_log")
			.withClasses(classes)
			.start();
	}

	private static Position send(TestInstance instance, String text) {
		return ((Outcome.Stored) instance.bean(Broadcaster.class).broadcast("orders", text).await(TIMEOUT)).position();
	}

	private static void awaitHeard(TestInstance instance, String... expected) {
		await().atMost(TIMEOUT).untilAsserted(() -> assertThat(instance.bean(Orders.class).heard).startsWith(expected));
		instance.bean(Orders.class).heard.clear();
	}

	// A notice that was echoed would come back within two rounds.
	private static void awaitSilence(TestInstance... instances) {
		await().atMost(TIMEOUT)
			.during(Duration.ofMillis(2200))
			.until(() -> Stream.of(instances)
				.noneMatch((instance) -> instance.bean(Orders.class).heard.removeIf("gap"::equals)));
	}

	static class Farewell {

		@Bean
		PhasedLifecycle farewellLifecycle(Broadcaster broadcaster) {
			return new PhasedLifecycle(Phases.RECEIVING, () -> {
			}, () -> broadcaster.broadcast("orders", "last"));
		}

	}

	static class Orders implements BroadcastHandler {

		final List<String> heard = new CopyOnWriteArrayList<>();

		@Override
		@BroadcastListener("orders")
		public void onMessage(ReceivedMessage message) {
			this.heard.add(message.text());
		}

		@Override
		@BroadcastListener("orders")
		public void onGap(Gap gap) {
			this.heard.add("gap");
		}

	}

}
