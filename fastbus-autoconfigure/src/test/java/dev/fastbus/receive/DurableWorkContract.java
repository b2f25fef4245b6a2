package dev.fastbus.receive;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

import dev.fastbus.BroadcastListener;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.DeadLetter;
import dev.fastbus.DeadLetters;
import dev.fastbus.DurableListeners;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.ListenerDescription.PartitionDescription;
import io.micrometer.core.instrument.search.MeterNotFoundException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.receive.Inbox.eventually;
import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.sendAll;
import static dev.fastbus.receive.Instances.stored;
import static dev.fastbus.receive.Instances.trimThrough;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Partitions, batches and dead letters on one instance, whatever its store.
 */
abstract class DurableWorkContract {

	private static final String DEAD_LETTERS = "fastbus.durable.on-failure=dead-letter";

	@RegisterExtension
	final Instances bus = new Instances();

	private final AtomicBoolean broken = new AtomicBoolean(true);

	private final AtomicInteger failures = new AtomicInteger();

	abstract TestInstance start(UnaryOperator<TestInstance.Builder> setup);

	@Test
	void blockedPartitionDelaysNoOther() {
		TestInstance instance = start();
		Work work = new Work();
		work.done.blockingOn("slow");
		work.on(instance, 2);
		Work.send(instance, Work.keyIn(0, 2), "slow");
		work.done.expect("slow");

		Work.send(instance, Work.keyIn(0, 2), "behind it");
		Work.send(instance, Work.keyIn(1, 2), "beside it");

		work.done.expect("slow", "beside it");
		work.done.release();
		work.done.expect("slow", "beside it", "behind it");
	}

	@Test
	void keysKeepTheirOrderWhileThePartitionsChange() {
		TestInstance instance = start();
		Work work = new Work();
		int sent = 0;
		for (int partitions : new int[] { 1, 8, 3 }) {
			instance.broadcaster().broadcastAll(Work.keyed(sent, sent += 200, 20));
			Subscription subscription = work.on(instance, partitions);
			stored(instance.broadcaster().broadcastAll(Work.keyed(sent, sent += 200, 20)));
			if (partitions == 3) {
				catchUp(subscription);
			}
			subscription.close();
		}

		List<Integer> numbers = work.done.entries()
			.stream()
			.map(Integer::valueOf)
			.filter((number) -> number >= 200)
			.toList();
		assertThat(numbers).hasSize(sent - 200).doesNotHaveDuplicates();
		assertThat(numbers.stream().collect(Collectors.groupingBy((number) -> number % 20)).values())
			.allSatisfy((ofKey) -> assertThat(ofKey).isSorted());
	}

	@Test
	void gapMethodRunsOnceWithEveryPartitionHeldThere() {
		TestInstance instance = start();
		Work work = new Work();
		work.done.blockingOn("EXPIRED:2");
		work.on(instance, 4);
		pause(instance);
		Work.send(instance, "a", "lost");
		trimThrough(instance, Work.send(instance, "b", "lost"));
		stored(instance.broadcaster().broadcastAll(Work.keyed(0, 20, 20)));

		instance.bus().listenerOperations().resume(Work.NAME);

		work.done.expect("EXPIRED:2");
		assertThat(Work.describe(instance).partitions()).extracting(PartitionDescription::sequence).containsOnly(0L);
		work.done.release();
		eventually().untilAsserted(() -> assertThat(work.done.entries()).hasSize(21).containsOnlyOnce("EXPIRED:2"));
	}

	@Test
	void failingBatchIsNarrowedWithoutCostingAnAttempt() {
		TestInstance instance = start(DEAD_LETTERS, "fastbus.durable.max-attempts=1",
				"fastbus.durable.initial-backoff=1h", "fastbus.durable.max-backoff=1h");
		Work work = new Work(4, this::failOnPoison);
		Subscription subscription = work.on(instance, 1);

		sendAll(instance, "work.item", List.of("1", "2", "poison", "4", "5"));

		catchUp(subscription);
		work.done.expect("1", "2", "4", "5");
		assertThat(work.callSizes).containsExactly(4, 2, 2, 1, 1, 1);
		assertThat(deadLetters(instance)).extracting(DeadLetter::attempts).containsExactly(1);
	}

	@Test
	void deadLetterOutlivesRetentionAndIsRetriedUntilItPasses() {
		TestInstance instance = start(DEAD_LETTERS);
		Work work = new Work(1, this::failOnPoison);
		Subscription subscription = work.on(instance, 3);
		Position poison = Work.send(instance, "k", "poison");
		Position last = Work.send(instance, "k", "next");
		catchUp(subscription);
		trimThrough(instance, last);

		assertThat(deadLetters(instance)).singleElement().satisfies((letter) -> {
			assertThat(letter.message())
				.extracting(ReceivedMessage::text, ReceivedMessage::key, ReceivedMessage::position)
				.containsExactly("poison", "k", poison);
			assertThat(letter.attempts()).isEqualTo(2);
			assertThat(letter.error()).contains("IllegalStateException: secret", "IOException: cause");
		});
		assertThat(instance.count("durable.dead.lettered")).isOne();
		eventually().until(() -> instance.registry().get("fastbus.durable.dead.letters").gauge().value() == 1);

		DeadLetters letters = instance.bean(DeadLetters.class);
		assertThat(letters.retry(Work.NAME, poison.sequence())).isTrue();
		eventually().until(() -> deadLetters(instance).get(0).attempts() == 3);
		this.broken.set(false);
		letters.retry(Work.NAME, poison.sequence());

		eventually().until(() -> deadLetters(instance).isEmpty());
		work.done.expect("next", "poison");
		assertThat(letters.retry(Work.NAME, poison.sequence())).isFalse();
	}

	@Test
	void undecodablePayloadIsSetAsideAtOnceAndCanBeDiscarded() {
		TestInstance instance = start(DEAD_LETTERS, "fastbus.durable.max-attempts=10");
		Work work = new Work();
		work.on(instance, 1);

		Position bad = stored(instance.broadcaster().broadcast("work.item", new byte[] { -1 }));
		send(instance, "work.item", "next");

		work.done.expect("next");
		assertThat(deadLetters(instance)).extracting(DeadLetter::attempts).containsExactly(1);
		assertThat(instance.bean(DeadLetters.class).discard(Work.NAME, bad.sequence())).isTrue();
		assertThat(deadLetters(instance)).isEmpty();
	}

	@Test
	void listenerWithTooManyDeadLettersStops() {
		TestInstance instance = start(DEAD_LETTERS, "fastbus.durable.max-dead-letters=1");
		new Work(1, this::failOnPoison).on(instance, 1);

		send(instance, "work.item", "poison", "poison");

		eventually()
			.untilAsserted(() -> assertThat(Work.describe(instance).failure()).contains("max-dead-letters (1)"));
		assertThat(Work.describe(instance)).extracting(ListenerDescription::lag, ListenerDescription::deadLetterCount)
			.containsExactly(1L, 1);
	}

	@Test
	void deadLetterOfAStoppedListenerCanBeRetriedToMakeRoom() {
		TestInstance instance = start(DEAD_LETTERS, "fastbus.durable.max-dead-letters=1");
		Work work = new Work(1, this::failOnPoison);
		work.on(instance, 1);
		send(instance, "work.item", "poison", "poison");
		awaitStop(instance);

		this.broken.set(false);
		instance.bean(DeadLetters.class).retry(Work.NAME, 1);

		eventually().until(() -> deadLetters(instance).isEmpty());
		assertThat(Work.describe(instance).failure()).isNotNull();
		instance.bus().listenerOperations().retry(Work.NAME);
		work.done.expect("poison", "poison");
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void closedSubscriptionHasPassedABatchOnlyIfItWasHandled(boolean handled) {
		TestInstance instance = start();
		CompletableFuture<Subscription> subscription = new CompletableFuture<>();
		Work work = new Work(2, (message) -> {
			subscription.join().close();
			assertThat(handled).isTrue();
		});
		subscription.complete(instance.receiver().subscribe("a", StartPosition.now(), work));

		sendAll(instance, "a", List.of("1", "2"));

		eventually().until(() -> !work.callSizes.isEmpty());
		instance.close();
		assertThat(subscription.join().position().sequence()).isEqualTo(handled ? 2 : 0);
	}

	@Test
	void stoppedPartitionIsRetriedAndSkippedWhileTheOtherGoesOn() {
		TestInstance instance = start();
		ListenerOperations operations = instance.bus().listenerOperations();
		Work work = new Work(1, this::failOnPoison);
		work.on(instance, 2);
		Position poison = Work.send(instance, Work.keyIn(0, 2), "poison");
		Work.send(instance, Work.keyIn(0, 2), "behind it");
		awaitStop(instance);
		Work.send(instance, Work.keyIn(1, 2), "beside it");
		work.done.expect("beside it");

		assertThat(operations.retry(Work.NAME)).isOne();
		eventually().until(() -> this.failures.get() == 4);
		awaitStop(instance);

		assertThat(Work.describe(instance).partitions().get(0).failedSequence()).isEqualTo(poison.sequence());
		assertThat(operations.skip(Work.NAME, poison.sequence())).isTrue();
		assertThat(operations.skip(Work.NAME, poison.sequence())).isFalse();
		work.done.expect("beside it", "behind it");
	}

	@Test
	void annotatedMethodsTakeLists() {
		Projector projector = new Projector();
		TestInstance instance = start((builder) -> builder.withBean("projector", Projector.class, projector));

		sendAll(instance, "work.item", List.of("1", "2", "3"));
		sendAll(instance, "plain", List.of("a", "b", "c"));

		projector.durable.expect("1,2", "3");
		projector.plain.expect("a,b", "c");
	}

	@Test
	void keepUnhandledSparesAPausedListenersMessagesAndMetersShowItsBacklog() {
		TestInstance instance = start("fastbus.retention.max-age=1ms", "fastbus.retention.keep-unhandled=true");
		BroadcastRetention retention = instance.bean(BroadcastRetention.class);
		Work work = new Work();
		Subscription subscription = work.on(instance, 2);
		pause(instance);
		send(instance, "work.item", "1", "2");

		eventually().until(() -> {
			assertThat(retention.trim()).isZero();
			return backlog(instance, "lag.age") > 0.05;
		});
		assertThat(backlog(instance, "lag")).isEqualTo(2);
		assertThat(backlog(instance, "retention.used")).isZero();

		instance.bus().listenerOperations().resume(Work.NAME);
		catchUp(subscription);
		work.done.expect("1", "2");
		assertThat(retention.trim()).isEqualTo(2);
	}

	@Test
	void meterWarnsOfRetentionBeforeItOvertakesAListenerThatNobodyRuns() {
		TestInstance instance = start("fastbus.retention.max-size=2KB", "fastbus.retention.automatic=false",
				"fastbus.retention.trim-interval=10ms");
		new Work().on(instance, 1).close();
		eventually().until(() -> Work.describe(instance).instances().isEmpty());

		send(instance, "work.item", "x".repeat(1600));

		eventually().ignoreException(MeterNotFoundException.class)
			.untilAsserted(() -> assertThat(backlog(instance, "retention.used")).isStrictlyBetween(0.8, 1.0));
		instance.bean(DurableListeners.class).delete(Work.NAME);
		eventually().until(() -> instance.registry().find("fastbus.durable.lag").gauges().isEmpty());
	}

	TestInstance start(String... properties) {
		return start((builder) -> builder
			.with("fastbus.durable.lease=3s", "fastbus.durable.initial-backoff=1ms", "fastbus.durable.max-attempts=2")
			.with(properties));
	}

	void failOnPoison(ReceivedMessage message) {
		if (message.text().equals("poison") && this.broken.get()) {
			this.failures.incrementAndGet();
			throw new IllegalStateException("secret", new IOException("cause"));
		}
	}

	private static void pause(TestInstance instance) {
		instance.bus().listenerOperations().pause(Work.NAME);
		eventually().until(() -> !instance.bean(DurableListeners.class).find(Work.NAME).orElseThrow().isOwned());
	}

	private static void awaitStop(TestInstance instance) {
		eventually().until(() -> Work.describe(instance).failure() != null);
	}

	private static List<DeadLetter> deadLetters(TestInstance instance) {
		return instance.bean(DeadLetters.class).list(Work.NAME, 10);
	}

	private static double backlog(TestInstance instance, String name) {
		return instance.registry().get("fastbus.durable." + name).tag("listener", Work.NAME).gauge().value();
	}

	static class Projector {

		final Inbox durable = new Inbox();

		final Inbox plain = new Inbox();

		@BroadcastListener(value = "work.*", durable = "projector", batchSize = 2,
				start = BroadcastListener.Start.EARLIEST)
		void project(List<String> texts) {
			this.durable.add(String.join(",", texts));
		}

		@BroadcastListener(value = "plain", batchSize = 2)
		void watch(List<ReceivedMessage> messages) {
			this.plain.add(messages.stream().map(ReceivedMessage::text).collect(Collectors.joining(",")));
		}

	}

}
