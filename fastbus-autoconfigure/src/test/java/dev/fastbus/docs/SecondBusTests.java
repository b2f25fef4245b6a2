package dev.fastbus.docs;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastRetention;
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

import static org.assertj.core.api.Assertions.assertThat;

class SecondBusTests {

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	@Test
	void pageShowsTheClassThatIsTested() throws IOException {
		String source = Files.readString(Path.of("src/test/java/dev/fastbus/docs/TelemetryBus.java"));
		assertThat(Path.of("../docs/performance.md")).content(StandardCharsets.UTF_8)
			.contains(source.substring(source.indexOf("@Component")));
	}

	@Test
	void secondBusHasItsOwnLogAndRetention() {
		try (TestInstance instance = TestInstance.on(this.database)
			.with("telemetry.url=" + this.database.url(), "telemetry.username=" + this.database.username(),
					"telemetry.password=" + this.database.password())
			.withClasses(TelemetryBus.class)
			.start()) {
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

}
