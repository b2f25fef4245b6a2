package dev.fastbus.receive;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import dev.fastbus.DeadLetters;
import dev.fastbus.DurableListeners;
import dev.fastbus.DurableOptions;
import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.ListenerDescription.PartitionDescription;
import dev.fastbus.store.DeadLetterStore.Summary;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.contract.Claimant;
import org.junit.jupiter.api.Test;

import org.springframework.jdbc.core.JdbcTemplate;

import static dev.fastbus.receive.Inbox.eventually;
import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.sendAll;
import static dev.fastbus.receive.Instances.stored;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Adds what needs several instances, or the application's transactions.
 */
abstract class SharedWorkContract extends DurableWorkContract {

	private static final int KEYS = 200;

	@Override
	TestInstance start(UnaryOperator<TestInstance.Builder> setup) {
		return this.bus.start(setup);
	}

	@Test
	void eachEffectHappensOnceAndInKeyOrderWhileInstancesComeAndGo() throws Exception {
		createEffects();
		TestInstance sender = start();
		AtomicBoolean done = new AtomicBoolean();
		FaultProxy link = this.bus.closing(FaultProxy.start(this.bus.port()));
		TestInstance first = worker(this.bus.port());
		CompletableFuture<Integer> sending = CompletableFuture.supplyAsync(() -> {
			int sent = 0;
			while (!done.get() || sent < 2 * KEYS) {
				stored(sender.broadcaster().broadcastAll(Work.keyed(sent, sent += 10, KEYS)));
				int waiting = sent;
				eventually().until(() -> done.get() || effects() > waiting - 5 * KEYS);
			}
			return sent;
		}, (task) -> new Thread(task).start());
		try {
			worker(this.bus.port());
			worker(link.port());
			awaitShares(sender, 4, 4, 4);
			link.silence();
			awaitShares(sender, 6, 6);
			link.restore();
			awaitShares(sender, 4, 4, 4);
			first.close();
			awaitShares(sender, 6, 6);
			worker(this.bus.port());
			awaitShares(sender, 4, 4, 4);
			link.refuse();
			awaitShares(sender, 6, 6);
		}
		finally {
			done.set(true);
		}

		int sent = sending.get();
		eventually().until(() -> Work.describe(sender).lag() == 0);
		link.restore();
		assertThat(effects()).isEqualTo(sent);
		assertThat(this.bus.database()
			.queryLong(
					"""
							SELECT count(*) FROM (
							    SELECT number, lag(number, 1, number % 200 - 200) OVER (PARTITION BY number % 200 ORDER BY id) AS before
							    FROM effect) steps
							WHERE number <> before + 200"""))
			.as("effects that don't follow their key's last")
			.isZero();
	}

	@Test
	void listenersWithOnePartitionSpreadToo() {
		List<TestInstance> instances = List.of(start(), start(), start());
		for (TestInstance instance : instances) {
			for (int i = 0; i < 6; i++) {
				instance.bean(DurableListeners.class).subscribe("l" + i, "a", StartPosition.now(), new Inbox());
			}
		}

		eventually().untilAsserted(() -> assertThat(instances)
			.allSatisfy((instance) -> assertThat(instance.bus().durableSubscriptions().status())
				.filteredOn((status) -> status.state() == DurableStatus.State.ACTIVE)
				.hasSize(2)));
	}

	@Test
	void anotherInstanceTriesWhatAnOwnerStoppedOn() {
		TestInstance old = start();
		new Work(1, this::failOnPoison).on(old, 1);
		send(old, "work.item", "poison", "next");
		eventually().until(() -> Work.describe(old).failure() != null);

		Work mended = new Work();
		mended.on(start(), 1);

		mended.done.expect("poison", "next");
		eventually().until(() -> old.registry().get("fastbus.durable.stopped").gauge().value() == 0);
	}

	@Test
	void messageThatKillsItsOwnersStopsTheListener() {
		TestInstance instance = start("fastbus.durable.max-crashes=3");
		Work work = new Work();
		work.on(instance, 1).close();
		eventually().until(() -> Work.describe(instance).instances().isEmpty());
		Position fatal = send(instance, "work.item", "fatal");
		for (int i = 0; i < 3; i++) {
			eventually()
				.until(new Claimant(instance.bus().store().durable(), Work.NAME, Duration.ofMillis(1))::acquire);
		}

		work.on(instance, 1);

		eventually().untilAsserted(() -> assertThat(Work.describe(instance).failure()).contains("3 owners in a row"));
		instance.bus().listenerOperations().skip(Work.NAME, fatal.sequence());
		send(instance, "work.item", "next");
		work.done.expect("next");
	}

	@Test
	void secondRequestDuringARetryDoesNotUndoItAtRepeatableRead() {
		TestInstance instance = start("fastbus.durable.on-failure=dead-letter", "fastbus.durable.max-attempts=1",
				"spring.datasource.hikari.transaction-isolation=TRANSACTION_REPEATABLE_READ");
		createEffects();
		DeadLetters letters = instance.bean(DeadLetters.class);
		AtomicInteger calls = new AtomicInteger();
		Subscription subscription = new Work(1, (message) -> {
			instance.bean(JdbcTemplate.class).update("INSERT INTO effect (number) VALUES (1)");
			assertThat(calls.incrementAndGet()).isGreaterThan(1);
			letters.retry(Work.NAME, 1);
		}).on(instance, 1);
		send(instance, "work.item", "m");
		catchUp(subscription);

		letters.retry(Work.NAME, 1);

		eventually().until(() -> Work.describe(instance).deadLetters().stream().noneMatch(Summary::retrying));
		assertThat(effects()).isOne();
	}

	@Test
	void retryThatKillsItsOwnersIsGivenUp() {
		TestInstance instance = start("fastbus.durable.on-failure=dead-letter", "fastbus.durable.max-crashes=2");
		Subscription subscription = new Work(1, this::failOnPoison).on(instance, 1);
		Position poison = send(instance, "work.item", "poison");
		catchUp(subscription);
		subscription.close();
		eventually().until(() -> Work.describe(instance).instances().isEmpty());
		DeadLetters letters = instance.bean(DeadLetters.class);
		letters.retry(Work.NAME, poison.sequence());
		for (int i = 0; i < 2; i++) {
			instance.bus()
				.store()
				.durable()
				.deadLetters()
				.retryStarted(Work.NAME, poison, Deadline.after(TestInstance.TIMEOUT));
		}

		Work work = new Work();
		work.on(instance, 1);

		eventually().until(() -> letters.list(Work.NAME, 1).get(0).error().contains("2 owners in a row"));
		assertThat(work.callSizes).isEmpty();
		letters.retry(Work.NAME, poison.sequence());
		work.done.expect("poison");
	}

	@Test
	void callsWithoutATransactionHoldNoConnection() {
		TestInstance instance = start("spring.datasource.hikari.maximum-pool-size=1");
		CountDownLatch together = new CountDownLatch(8);
		Work work = new Work(1, (message) -> {
			together.countDown();
			Inbox.pass(together);
		});
		Subscription subscription = work.on(instance,
				DurableOptions.defaults().withPartitions(8).withTransactional(false));

		IntStream.range(0, 8).forEach((partition) -> Work.send(instance, Work.keyIn(partition, 8), "m"));

		catchUp(subscription);
		assertThat(work.done.entries()).hasSize(8);
	}

	@Test
	void newListenerMayBeginWithTheEarliestMessage() {
		sendAll(start(), "work.item", List.of("1", "2", "3"));
		Projector projector = new Projector();

		start((builder) -> builder.withBean("projector", Projector.class, projector));

		projector.durable.expect("1,2", "3");
	}

	@Test
	void sqlSenderGivesAKey() {
		TestInstance instance = start();
		Inbox keys = new Inbox();
		new Work(1, (message) -> keys.add(message.key())).on(instance, 1);

		this.bus.database().execute("""
				SELECT fastbus_log.broadcast('work.item', 'm', 'it''s "one"');
				SELECT fastbus_log.broadcast('work.item', 'm'::bytea, 'two');
				SELECT fastbus_log.broadcast('work.item', 'm')""");

		keys.expect("it's \"one\"", "two", "work.item");
	}

	private void createEffects() {
		this.bus.database().execute("CREATE TABLE effect (id bigserial, number integer)");
	}

	private long effects() {
		return this.bus.database().queryLong("SELECT count(*) FROM effect");
	}

	private TestInstance worker(int port) {
		TestInstance instance = this.bus.start(port,
				(builder) -> builder.with("fastbus.durable.lease=1500ms", "fastbus.read-timeout=1s",
						"fastbus.durable.initial-backoff=1ms", "spring.datasource.hikari.maximum-pool-size=4",
						"spring.datasource.hikari.data-source-properties.socketTimeout=2"));
		JdbcTemplate jdbc = instance.bean(JdbcTemplate.class);
		new Work(5, (message) -> jdbc.update("INSERT INTO effect (number) VALUES (?)", Integer.valueOf(message.text())))
			.on(instance, 12);
		return instance;
	}

	private static void awaitShares(TestInstance instance, Integer... shares) {
		eventually().pollInterval(Duration.ofMillis(50))
			.untilAsserted(() -> assertThat(Work.describe(instance)
				.partitions()
				.stream()
				.map(PartitionDescription::owner)
				.filter(Objects::nonNull)
				.collect(Collectors.groupingBy(Function.identity(), Collectors.summingInt((owner) -> 1)))
				.values()).containsExactly(shares));
	}

}
