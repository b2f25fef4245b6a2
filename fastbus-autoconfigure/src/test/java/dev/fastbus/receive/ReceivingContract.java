package dev.fastbus.receive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DurableListeners;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.jdbc.core.JdbcTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.numbers;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.sendAll;
import static dev.fastbus.receive.Instances.trimThrough;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * What receiving promises, whether connections are direct or pooled.
 */
abstract class ReceivingContract {

	@RegisterExtension
	final Instances bus = new Instances();

	@Test
	void entriesThatExpireUnreadGiveAnExactGapFirst() {
		TestInstance instance = this.bus.start();
		Inbox first = new Inbox();
		Subscription reading = instance.receiver().subscribe("a", StartPosition.now(), first);
		send(instance, "a", "1", "2", "3");
		catchUp(reading);
		reading.close();
		trimThrough(instance, send(instance, "a", "4", "5", "6"));
		StartPosition resume = StartPosition.after(Position.parse(reading.position().toString()));

		Inbox onEmptyLog = new Inbox();
		catchUp(instance.receiver().subscribe("a", resume, onEmptyLog));
		assertThat(onEmptyLog.entries()).containsExactly("EXPIRED:3");
		send(instance, "a", "7");
		Inbox afterOneMore = new Inbox();
		instance.receiver().subscribe("a", resume, afterOneMore);

		first.expect("1", "2", "3");
		onEmptyLog.expect("EXPIRED:3", "7");
		afterOneMore.expect("EXPIRED:3", "7");
		assertThat(instance.count("receive.gaps", "reason", "expired")).isEqualTo(2);
	}

	@Test
	void trimmingInTheMiddleOfAReplayGivesAGap() {
		TestInstance instance = this.bus.start("fastbus.receive.buffer-size=8B");
		Position fourth = send(instance, "a", "1", "2", "3", "4");
		send(instance, "a", "5");
		Inbox inbox = new Inbox().blockingOn("2");
		instance.receiver().subscribe("a", StartPosition.earliest(), inbox);
		inbox.expect("1", "2");

		trimThrough(instance, fourth);
		inbox.release();

		inbox.expect("1", "2", "EXPIRED:2", "5");
	}

	@Test
	void newSubscriberGetsWhatTheReaderLeftOutBeforeItCame() {
		TestInstance instance = this.bus.start();
		Subscription other = instance.receiver().subscribe("other", StartPosition.now(), new Inbox());
		Position start = send(instance, "other", "0");
		send(instance, "a", "1", "2");
		catchUp(other);
		Inbox inbox = new Inbox();

		instance.receiver().subscribe("a", StartPosition.after(start), inbox);
		send(instance, "a", "3");

		inbox.expect("1", "2", "3");
	}

	@Test
	void subscriberOnAQuietChannelGetsNoFalseGap() {
		TestInstance instance = this.bus.start("fastbus.receive.buffer-size=8B");
		Inbox inbox = new Inbox();
		Subscription quiet = instance.receiver().subscribe("quiet", StartPosition.now(), inbox);
		Position last = send(instance, "busy", "1", "2", "3");
		eventually().until(() -> quiet.position().equals(last));

		trimThrough(instance, last);
		send(instance, "quiet", "hello");

		inbox.expect("hello");
	}

	@Test
	void whatIsSentWhileTheLinkIsCutArrives() {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		TestInstance sender = this.bus.start();
		TestInstance reader = this.bus.start(proxy.port(), (builder) -> builder);
		Subscriptions subscriptions = reader.bus().subscriptions();
		Inbox inbox = new Inbox();
		reader.receiver().subscribe("a", StartPosition.now(), inbox);

		proxy.refuse();
		eventually().until(() -> subscriptions.status().reader() == ReceiveStatus.ReaderState.FAILING);
		send(sender, "a", "1", "2");
		proxy.restore();

		inbox.expect("1", "2");
		assertThat(subscriptions.status().reader()).isEqualTo(ReceiveStatus.ReaderState.READING);
		assertThat(subscriptions.status().lastFailure()).isNotNull();
	}

	@Test
	void discardDuringAnOutageReachesOnlyMatchingSubscribers() {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		TestInstance reader = this.bus.start();
		TestInstance sender = this.bus.start(proxy.port(), (builder) -> builder);
		Inbox matching = new Inbox();
		Inbox other = new Inbox();
		reader.receiver().subscribe("prices.*", StartPosition.now(), matching);
		Subscription others = reader.receiver().subscribe("orders.*", StartPosition.now(), other);

		proxy.refuse();
		Outcome outcome = sender.broadcaster()
			.withMode(DeliveryMode.REPORT_AND_DISCARD)
			.broadcast("prices.eur", "1")
			.await(TIMEOUT);
		proxy.restore();

		assertThat(outcome).isNotInstanceOf(Outcome.Stored.class);
		matching.expect("DISCARDED_BY_SENDER");
		catchUp(others);
		assertThat(other.entries()).isEmpty();
	}

	@Test
	void restoreResetsEverySubscriptionEvenWhenNumbersAreReused() {
		TestInstance instance = this.bus.start();
		Inbox live = new Inbox();
		Inbox idle = new Inbox();
		Subscription following = instance.receiver().subscribe("a", StartPosition.now(), live);
		Subscription quiet = instance.receiver().subscribe("quiet", StartPosition.now(), idle);
		send(instance, "a", "kept");
		copyDatabase(instance, "", "_backup");
		instance.context().start();
		Position lost = send(instance, "a", "lost");
		catchUp(following);
		catchUp(quiet);

		copyDatabase(instance, "_backup", "");
		TestInstance other = this.bus.start();
		// This puts the reused number among the instance's recent batches.
		Subscription recent = other.receiver().subscribe("b", StartPosition.now(), new Inbox());
		assertThat(send(other, "a", "new 1", "new 2").sequence()).isGreaterThan(lost.sequence());
		catchUp(recent);
		Inbox resumed = new Inbox();
		other.receiver().subscribe("a", StartPosition.after(lost), resumed);
		instance.context().start();

		resumed.expect("LOG_RESET", "kept", "new 1", "new 2");
		live.expect("kept", "lost", "LOG_RESET", "kept", "new 1", "new 2");
		idle.expect("LOG_RESET");
	}

	private void copyDatabase(TestInstance instance, String fromSuffix, String toSuffix) {
		instance.context().stop();
		String name = this.bus.database().name();
		try (TestDatabase admin = PostgresServer.shared().createDatabase()) {
			admin.execute("DROP DATABASE IF EXISTS " + name + toSuffix + " WITH (FORCE)");
			admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '" + name + "'");
			admin.execute("CREATE DATABASE " + name + toSuffix + " TEMPLATE " + name + fromSuffix);
		}
	}

	@Test
	void positionFromTheFutureGivesAResetBeforeTheSubscriptionIsCaughtUp() {
		TestInstance instance = this.bus.start();
		Position head = send(instance, "a", "1");
		Inbox inbox = new Inbox().blockingOn("LOG_RESET");
		Position future = Position.of(1000, head.batchId());
		Subscription subscription = instance.receiver().subscribe("a", StartPosition.after(future), inbox);
		inbox.expect("LOG_RESET");

		assertThat(subscription.awaitCaughtUp(Duration.ofMillis(100))).isFalse();
		inbox.release();
		catchUp(subscription);

		assertThat(inbox.entries()).containsExactly("LOG_RESET", "1");
	}

	@Test
	void replayPassesIntoLiveDeliveryWithNoHoleOrRepeat() {
		TestInstance instance = this.bus.start("fastbus.receive.buffer-size=8KB");
		Position middleOfBatch = sendAll(instance, "a", numbers(0, 10));
		List<Inbox> inboxes = new ArrayList<>();
		CompletableFuture<Void> sending = CompletableFuture.runAsync(() -> {
			for (int i = 10; i < 1000; i += 10) {
				sendAll(instance, "a", numbers(i, i + 10));
			}
		});
		for (int i = 0; i < 20; i++) {
			inboxes.add(new Inbox());
			instance.receiver().subscribe("a", StartPosition.after(middleOfBatch), inboxes.get(i));
		}
		sending.join();

		inboxes.forEach((inbox) -> inbox.expect(numbers(1, 1000)));
	}

	@Test
	void frozenDurableOwnerIsFencedSoOneEffectCommits() {
		this.bus.database().execute("CREATE TABLE effect (instance text)");
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		// Only fastbus's own connections go through the proxy, so the open transaction
		// lives on.
		TestInstance first = this.bus.start("fastbus.durable.lease=600ms",
				"fastbus.datasource.url=" + this.bus.database().url(proxy.port()),
				"fastbus.datasource.username=" + this.bus.database().username());
		TestInstance second = this.bus.start("fastbus.durable.lease=600ms");
		Inbox frozen = subscribeWriting(first, "first").blockingOn("m");
		send(second, "a", "m");
		frozen.expect("m");

		proxy.refuse();
		Inbox successor = subscribeWriting(second, "second");
		successor.expect("m");
		eventually().until(() -> this.bus.database().queryLong("SELECT count(*) FROM effect") == 1);
		frozen.release();
		eventually().until(() -> first.bus().subscriptions().status().subscriptions().isEmpty());
		proxy.restore();
		first.close();

		assertThat(this.bus.database().queryStrings("SELECT instance FROM effect")).containsExactly("second");
	}

	private static Inbox subscribeWriting(TestInstance instance, String name) {
		Inbox inbox = new Inbox() {

			@Override
			public void onMessage(ReceivedMessage message) {
				instance.bean(JdbcTemplate.class).update("INSERT INTO effect VALUES (?)", name);
				super.onMessage(message);
			}

		};
		instance.bean(DurableListeners.class).subscribe("archive", "a", StartPosition.now(), inbox);
		return inbox;
	}

}
