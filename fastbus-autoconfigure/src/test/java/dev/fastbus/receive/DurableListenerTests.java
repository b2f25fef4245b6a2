package dev.fastbus.receive;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

import com.zaxxer.hikari.HikariDataSource;
import dev.fastbus.BroadcastListener;
import dev.fastbus.BusSetting.OnFailure;
import dev.fastbus.DurableListenerInfo;
import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.DurableStatus.State;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.testbed.FaultProxy;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

import static dev.fastbus.receive.Inbox.eventually;
import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.trimThrough;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

class DurableListenerTests {

	private static final String[] QUICK = { "fastbus.durable.lease=3s", "fastbus.durable.initial-backoff=1ms",
			"fastbus.durable.max-attempts=3" };

	@RegisterExtension
	final Instances bus = new Instances();

	@Test
	void sixInstancesMakeSixPlainCallsAndOneDurableCall() {
		Archive archive = new Archive();
		List<TestInstance> instances = new ArrayList<>();
		for (int i = 0; i < 6; i++) {
			instances.add(start(archive));
		}

		send(instances.get(5), "audit.login", "m");

		archive.plain.expect("m", "m", "m", "m", "m", "m");
		archive.durable.expect("m");
		instances.forEach(TestInstance::close);
		assertThat(archive.durable.entries()).containsExactly("m");
	}

	@Test
	void listenerResumesAfterARestartAndGetsTheGapIfItWasOffPastRetention() {
		TestInstance sender = this.bus.start();
		send(sender, "audit.a", "before");
		Archive archive = new Archive();
		TestInstance first = start(archive);
		send(sender, "audit.a", "1");
		archive.durable.expect("1");
		first.close();

		send(sender, "audit.a", "2");
		DurableListenerInfo off = sender.bean(DurableListeners.class).find("archive").orElseThrow();
		assertThat(off.lag()).isOne();
		assertThat(off.isOwned()).isFalse();
		TestInstance second = start(archive);
		archive.durable.expect("1", "2");
		second.context().stop();
		trimThrough(sender, send(sender, "audit.a", "3", "4"));
		send(sender, "audit.a", "5");
		second.context().start();

		archive.durable.expect("1", "2", "EXPIRED:2", "5");
	}

	@Test
	void ownerThatStopsHandsOverWithoutWaitingForItsLease() {
		Archive first = new Archive();
		Archive second = new Archive();
		TestInstance owner = start(first, "fastbus.durable.lease=1h");
		send(owner, "audit.a", "1");
		first.durable.expect("1");
		TestInstance standby = start(second, "fastbus.durable.lease=300ms");

		owner.close();
		send(standby, "audit.a", "2");

		second.durable.expect("2");
	}

	@Test
	void savedPositionAdvancesPastMessagesThatDoNotMatch() {
		TestInstance instance = this.bus.start(QUICK);
		Subscription subscription = subscribe(instance, new Inbox());

		Position last = send(instance, "other", "1", "2");

		catchUp(subscription);
		assertThat(instance.bean(DurableListeners.class).list()).singleElement().satisfies((info) -> {
			assertThat(info.position()).isEqualTo(last);
			assertThat(info.isOwned()).isTrue();
			assertThat(JsonMapper.shared().valueToTree(info).propertyNames()).containsExactlyInAnyOrder("name",
					"pattern", "position", "lag", "isOwned", "failure");
		});
	}

	@Test
	void failingMessageIsRetriedAndThenStopsTheListenerUntilItIsMoved() {
		TestInstance instance = this.bus.start(QUICK);
		DurableListeners listeners = instance.bean(DurableListeners.class);
		AtomicInteger flaky = new AtomicInteger();
		Inbox inbox = after((text) -> {
			if (text.equals("poison") || (text.equals("flaky") && flaky.incrementAndGet() < 3)) {
				throw new IllegalStateException("secret " + text);
			}
		});
		subscribe(instance, inbox);

		Position poison = send(instance, "a", "flaky", "poison");
		send(instance, "a", "next");

		eventually().until(() -> listeners.find("d").orElseThrow().failure().isPresent());
		assertThat(listeners.find("d").orElseThrow().failure())
			.hasValue("java.lang.IllegalStateException at message 2 on 'a'");
		assertThat(listeners.find("d").orElseThrow().lag()).isEqualTo(2);
		assertThat(state(instance)).isEqualTo(State.STOPPED);
		assertThat(instance.registry().get("fastbus.durable.stopped").gauge().value()).isOne();
		assertThat(instance.count("receive.failures")).isEqualTo(5);
		listeners.move("d", StartPosition.after(poison));
		inbox.expect("flaky", "flaky", "flaky", "poison", "poison", "poison", "next");
		assertThat(listeners.find("d").orElseThrow().failure()).isEmpty();
	}

	@Test
	void failingMessageIsSkippedAndCountedIfSoConfigured() {
		TestInstance instance = this.bus.start((builder) -> builder.with(QUICK)
			.with("fastbus.durable.listeners.d.on-failure=skip", "fastbus.durable.listeners.d.max-attempts=2"));
		Inbox inbox = after((text) -> assertThat(text).isNotEqualTo("poison"));
		subscribe(instance, inbox);

		send(instance, "a", "poison", "next");

		inbox.expect("poison", "poison", "next");
		assertThat(instance.count("durable.skipped")).isOne();
	}

	@Test
	@ExtendWith(OutputCaptureExtension.class)
	void skipIsLoggedAlthoughTheReplyToItsSaveIsLost(CapturedOutput output) {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		TestInstance instance = this.bus.start(proxy.port(),
				(builder) -> builder.with("fastbus.durable.on-failure=skip", "fastbus.durable.max-attempts=1"));
		Subscription subscription = subscribe(instance, after((text) -> {
			proxy.cutAfterCommit("advance_partitions");
			throw new IllegalStateException();
		}));

		send(instance, "a", "poison");

		catchUp(subscription);
		assertThat(output).containsPattern("'d' skip\\w+ message 1 on 'a'");
	}

	@Test
	void undecodablePayloadThatIsSkippedIsAGap() {
		TestInstance instance = this.bus
			.start((builder) -> builder.with(QUICK).with("fastbus.durable.on-failure=skip"));
		Inbox inbox = new Inbox();
		subscribe(instance, inbox);

		Instances.stored(instance.broadcaster().broadcast("a", new byte[] { -1 }));
		send(instance, "a", "next");

		inbox.expect("UNDECODABLE:1", "next");
		assertThat(instance.count("durable.skipped")).isOne();
		assertThat(instance.count("receive.gaps", "reason", "undecodable")).isOne();
	}

	@Test
	void startInTheFutureIsRefused() {
		DurableListeners listeners = this.bus.start().bean(DurableListeners.class);
		StartPosition tomorrow = StartPosition.since(Instant.now().plus(Duration.ofDays(1)));

		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> listeners.subscribe("d", "a", tomorrow, new Inbox()))
			.withMessageContaining("in the future");
		listeners.subscribe("d", "a", StartPosition.since(Instant.now()), new Inbox());
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> listeners.move("d", tomorrow));
	}

	@Test
	void listenerThatARestoreRemovedComesBackWithAGap() {
		TestInstance instance = this.bus.start("fastbus.durable.lease=900ms");
		send(instance, "a", "1");
		this.bus.database().execute("CREATE TABLE old_batch AS TABLE fastbus_log.batch");
		Inbox inbox = new Inbox();
		Subscription subscription = subscribe(instance, inbox);
		send(instance, "a", "2");
		catchUp(subscription);
		instance.context().stop();

		this.bus.database().execute("""
				DELETE FROM fastbus_log.durable_listener;
				DELETE FROM fastbus_log.batch WHERE id NOT IN (SELECT id FROM old_batch)""");
		instance.context().start();

		inbox.expect("2", "LOG_RESET", "1");
	}

	@Test
	void leasesAreKeptAfterAnErrorThatCannotBeLogged() {
		TestInstance instance = this.bus.start();
		AtomicInteger attempts = new AtomicInteger();
		DurableSettings settings = new DurableSettings(Duration.ofMillis(900), (name) -> {
			if (attempts.incrementAndGet() == 1) {
				throw new Unloggable();
			}
			return new DurableSettings.Policy(1, ListenerCalls.BACKOFF, OnFailure.STOP, 1, 5);
		});
		DurableSubscriptions subscriptions = this.bus.closing(new DurableSubscriptions(instance.bus().subscriptions(),
				instance.bus().store().log(), instance.bus().store().durable(), ListenerTransactions.NONE, settings));
		subscriptions.start();
		Inbox inbox = new Inbox();
		subscriptions.follow("d", ChannelPattern.ALL, send(instance, "a", "before"), false, DurableOptions.defaults(),
				inbox);

		send(instance, "a", "1");

		inbox.expect("1");
	}

	@Test
	void listenerCanBeRewoundAndDeleted() {
		TestInstance instance = this.bus.start(QUICK);
		DurableListeners listeners = instance.bean(DurableListeners.class);
		Inbox inbox = new Inbox();
		Subscription subscription = subscribe(instance, inbox);
		send(instance, "a", "1", "2");
		catchUp(subscription);

		listeners.move("d", StartPosition.earliest());
		inbox.expect("1", "2", "1", "2");
		assertThatIllegalArgumentException().isThrownBy(() -> subscribe(instance, inbox))
			.withMessageContaining("already subscribed");
		assertThat(listeners.delete("d")).isTrue();

		eventually().until(() -> state(instance) == State.DELETED);
		assertThat(listeners.list()).isEmpty();
		assertThat(listeners.delete("d")).isFalse();
		assertThatIllegalArgumentException().isThrownBy(() -> listeners.move("d", StartPosition.now()))
			.withMessage("There is no durable listener 'd'");
		subscribe(instance, inbox);
		send(instance, "a", "3");
		inbox.expect("1", "2", "1", "2", "3");
	}

	@Test
	void callThatWaitsForAConnectionDoesNotStartAfterClose() throws SQLException {
		TestInstance instance = this.bus.start("spring.datasource.hikari.maximum-pool-size=1");
		HikariDataSource pool = instance.bean(HikariDataSource.class);
		Inbox inbox = new Inbox();
		Subscription subscription = subscribe(instance, inbox);

		Connection only = pool.getConnection();
		send(instance, "a", "1");
		eventually().until(() -> pool.getHikariPoolMXBean().getThreadsAwaitingConnection() == 1);
		subscription.close();
		only.close();

		eventually().until(() -> !instance.bean(DurableListeners.class).find("d").orElseThrow().isOwned());
		assertThat(inbox.entries()).isEmpty();
		assertThat(instance.count("receive.failures")).isZero();
		subscribe(instance, inbox);
		inbox.expect("1");
	}

	@Test
	void listenerClosedWhileItTakesTheLeaseHandsItToItsReplacement() {
		TestInstance instance = this.bus.start();
		// The policy is looked up between taking the lease and starting to read.
		Inbox leases = new Inbox().blockingOn("d");
		DurableSettings settings = new DurableSettings(Duration.ofHours(1), (name) -> {
			leases.add(name);
			return new DurableSettings.Policy(1, ListenerCalls.BACKOFF, OnFailure.STOP, 1, 5);
		});
		DurableSubscriptions subscriptions = this.bus.closing(new DurableSubscriptions(instance.bus().subscriptions(),
				instance.bus().store().log(), instance.bus().store().durable(), ListenerTransactions.NONE, settings));
		subscriptions.start();
		DurableListeners listeners = new StoredDurableListeners(subscriptions, (handler) -> {
		});
		Subscription first = listeners.subscribe("d", "a", StartPosition.now(), new Inbox());
		leases.expect("d");

		first.close();
		Inbox replacement = new Inbox();
		listeners.subscribe("d", "a", StartPosition.now(), replacement);
		leases.release();
		send(instance, "a", "1");

		replacement.expect("1");
	}

	private TestInstance start(Archive archive, String... properties) {
		return this.bus.start((builder) -> builder.with(properties).withBean("archive", Archive.class, archive));
	}

	private static Subscription subscribe(TestInstance instance, Inbox inbox) {
		return instance.bean(DurableListeners.class).subscribe("d", "a", StartPosition.now(), inbox);
	}

	private static State state(TestInstance instance) {
		return instance.bus().durableSubscriptions().status().get(0).state();
	}

	private static Inbox after(Consumer<String> action) {
		return new Inbox() {

			@Override
			public void onMessage(ReceivedMessage message) {
				super.onMessage(message);
				action.accept(message.text());
			}

		};
	}

	// As when there is no room to describe the error.
	static class Unloggable extends StackOverflowError {

		@Override
		public String getMessage() {
			throw new StackOverflowError();
		}

	}

	static class Archive {

		final Inbox plain = new Inbox();

		final Inbox durable = new Inbox();

		@BroadcastListener("audit.**")
		void watch(String text) {
			this.plain.add(text);
		}

		@BroadcastListener(value = "audit.**", durable = "archive")
		void keep(String text) {
			this.durable.add(text);
		}

		@BroadcastListener(value = "audit.**", durable = "archive")
		void missed(Gap gap) {
			this.durable.onGap(gap);
		}

	}

}
