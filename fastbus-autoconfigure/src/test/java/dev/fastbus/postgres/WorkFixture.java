package dev.fastbus.postgres;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.Cluster;
import dev.fastbus.DeadLetters;
import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.Gap;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.testbed.TestDatabase;

import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * The second bus of a fixture, which holds what 0.1.0 could not store: partitions, a dead
 * letter, retention limits, an internal message and a member that never left.
 */
final class WorkFixture {

	static final String SCHEMA = "fastbus_work";

	private static final String LISTENER = "mailer";

	private static final long MAX_BYTES = 1L << 30;

	private WorkFixture() {
	}

	/** Returns the instance still running, so that a dump has its member. */
	static TestInstance write(TestDatabase database) {
		TestInstance instance = start(database, "fastbus.retention.max-size=" + MAX_BYTES,
				"fastbus.durable.on-failure=dead-letter", "fastbus.durable.max-attempts=1");
		try (Subscription subscription = new Mailer("poison").on(instance)) {
			send(instance, "ada", "handled");
			send(instance, "bob", "poison");
			assertThat(subscription.awaitCaughtUp(TestInstance.TIMEOUT)).isTrue();
		}
		instance.bus().internalChannel("fixture").send(new byte[] { 1 });
		assertThat(instance.bean(Cluster.class).mark(TestInstance.TIMEOUT).sequence()).isEqualTo(3);
		send(instance, "cleo", "waiting");
		return instance;
	}

	static void check(TestDatabase database) {
		try (TestInstance instance = start(database)) {
			Mailer history = new Mailer("");
			instance.bean(BroadcastHistory.class).replay("**", StartPosition.earliest()).run(history);
			assertThat(history.heard).containsExactly("1 ada handled", "2 bob poison", "4 cleo waiting");
			assertThat(instance.bus().store().trimmer().storedLimits(soon())).extracting(StoredLimits::maxBytes)
				.isEqualTo(MAX_BYTES);
			Cluster cluster = instance.bean(Cluster.class);
			await().atMost(TestInstance.TIMEOUT).until(() -> cluster.members().size() == 1);

			DeadLetters letters = instance.bean(DeadLetters.class);
			assertThat(letters.list(LISTENER, 10)).singleElement().satisfies((letter) -> {
				assertThat(letter.attempts()).isOne();
				assertThat(letter.error()).contains("IllegalStateException", "Undeliverable");
			});
			Mailer mailer = new Mailer("");
			mailer.on(instance);
			assertThat(letters.retry(LISTENER, 2)).isTrue();
			await().atMost(TestInstance.TIMEOUT).until(() -> mailer.heard.size() >= 2);
			assertThat(mailer.heard).containsExactlyInAnyOrder("2 bob poison", "4 cleo waiting");
		}
	}

	private static TestInstance start(TestDatabase database, String... properties) {
		return TestInstance.on(database)
			.with("fastbus.schema.name=" + SCHEMA, "fastbus.retention.automatic=false")
			.with(properties)
			.start();
	}

	private static void send(TestInstance instance, String key, String text) {
		instance.broadcaster().broadcast(OutgoingMessage.of("mail", text).withKey(key)).await(TestInstance.TIMEOUT);
	}

	private static final class Mailer implements BroadcastHandler {

		final List<String> heard = new CopyOnWriteArrayList<>();

		private final String refused;

		Mailer(String refused) {
			this.refused = refused;
		}

		Subscription on(TestInstance instance) {
			return instance.bean(DurableListeners.class)
				.subscribe(LISTENER, "mail", StartPosition.earliest(), DurableOptions.defaults().withPartitions(4),
						this);
		}

		@Override
		public void onMessage(ReceivedMessage message) {
			if (message.text().equals(this.refused)) {
				throw new IllegalStateException("Undeliverable");
			}
			this.heard.add(message.sequence() + " " + message.key() + " " + message.text());
		}

		@Override
		public void onGap(Gap gap) {
			this.heard.add(gap.toString());
		}

	}

}
