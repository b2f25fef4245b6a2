package dev.fastbus.receive;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.numbers;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Instances.sendAll;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

class ReceivingUnderLoadTests {

	@RegisterExtension
	final Instances bus = new Instances();

	@Test
	void blockedSubscribersAmongAThousandDelayNobodyAndCatchUp() {
		TestInstance instance = this.bus.start("fastbus.receive.buffer-size=16KB");
		List<Inbox> blocked = new ArrayList<>();
		List<Inbox> others = new ArrayList<>();
		for (int i = 0; i < 1000; i++) {
			Inbox inbox = new Inbox();
			((i % 50 == 0) ? blocked : others).add((i % 50 == 0) ? inbox.blockingOn("0") : inbox);
			instance.receiver().subscribe("a", StartPosition.now(), inbox);
		}

		for (int i = 0; i < 200; i += 50) {
			sendAll(instance, "a", numbers(i, i + 50));
		}

		others.forEach((inbox) -> inbox.expect(numbers(0, 200)));
		blocked.forEach((inbox) -> inbox.expect("0"));
		blocked.forEach(Inbox::release);
		blocked.forEach((inbox) -> inbox.expect(numbers(0, 200)));
		assertThat(this.bus.database()
			.queryLong("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")).isLessThan(12);
	}

	@Test
	void blockedReplaysDoNotKeepTheBudgetFromOthers() {
		TestInstance instance = this.bus.start("fastbus.receive.buffer-size=1KB");
		sendAll(instance, "a", numbers(0, 100));
		Inbox blocked = new Inbox().blockingOn("1");
		instance.receiver().subscribe("a", StartPosition.earliest(), blocked);
		blocked.expect("0", "1");

		Inbox other = new Inbox();
		instance.receiver().subscribe("a", StartPosition.earliest(), other);

		other.expect(numbers(0, 100));
		blocked.release();
		blocked.expect(numbers(0, 100));
	}

	@Test
	void tenRestartsDuringAReplayAndLiveTrafficLoseAndRepeatNothing() {
		PostgresServer server = this.bus.closing(PostgresServer.builder().start());
		this.bus.on(server);
		TestInstance instance = this.bus.start("fastbus.receive.buffer-size=8B", "fastbus.retry.max-backoff=50ms",
				"fastbus.retry.max-attempts=10000");
		Inbox live = new Inbox();
		instance.receiver().subscribe("a", StartPosition.now(), live);
		send(instance, "a", numbers(0, 50).toArray(String[]::new));
		Semaphore permits = new Semaphore(0);
		Inbox replay = new Inbox() {

			@Override
			public void onMessage(ReceivedMessage message) {
				super.onMessage(message);
				permits.acquireUninterruptibly();
			}

		};
		instance.receiver().subscribe("a", StartPosition.earliest(), replay);

		for (int round = 0; round < 10; round++) {
			List<String> texts = numbers(50 + round * 10, 60 + round * 10);
			texts.subList(0, 5).forEach((text) -> instance.broadcaster().broadcast("a", text));
			server.stop();
			permits.release(5);
			texts.subList(5, 10).forEach((text) -> instance.broadcaster().broadcast("a", text));
			server.start();
			replay.expect(numbers(0, round * 5 + 6));
		}
		permits.release(1000);

		live.expect(numbers(0, 150));
		replay.expect(numbers(0, 150));
	}

	@Test
	@Tag("slow")
	void replayingTenTimesTheHeapKeepsMemoryFlat(@TempDir Path directory) throws IOException, InterruptedException {
		TestInstance sender = this.bus.start();
		List<String> megabyte = Collections.nCopies(64, "x".repeat(16 * 1024));
		Position first = sendAll(sender, "a", megabyte);
		// Copies of the batch, compressed, spare the test from writing them all.
		this.bus.database().execute("""
				ALTER TABLE fastbus_log.batch ALTER body SET STORAGE EXTENDED;
				CREATE TEMP TABLE copy AS SELECT * FROM fastbus_log.batch;
				UPDATE copy SET body = body || '';
				INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size,
					channels, channel_indexes, ends, body)
				SELECT last_sequence + n * 64, first_sequence + n * 64, n, created_at, size, total_size + n * size,
					channels, channel_indexes, ends, body
				FROM copy, generate_series(1, 399) n""");
		Path output = directory.resolve("output");

		Process child = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
				"-Xmx40m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError", "-cp",
				System.getProperty("java.class.path"), SmallHeapReplay.class.getName(), this.bus.database().url(),
				this.bus.database().username())
			.redirectErrorStream(true)
			.redirectOutput(output.toFile())
			.start();
		try {
			assertThat(child.waitFor(3, TimeUnit.MINUTES)).isTrue();
		}
		finally {
			child.destroyForcibly();
		}

		assertThat(first.sequence()).isOne();
		assertThat(Files.readString(output)).contains("replayed " + (400L << 20) + " bytes");
	}

	@Test
	void sixInstancesThatStartTogetherEachReceiveEverythingInOneOrder() {
		int port = this.bus.port();
		List<TestInstance> instances = Parallel.map(IntStream.range(0, 6).boxed().toList(),
				(i) -> TestInstance.on(this.bus.database(), port).start());
		instances.forEach(this.bus::closing);
		List<Inbox> inboxes = new ArrayList<>();
		List<Subscription> subscriptions = new ArrayList<>();
		for (TestInstance instance : instances) {
			inboxes.add(new Inbox());
			subscriptions
				.add(instance.receiver().subscribe("**", StartPosition.now(), inboxes.get(inboxes.size() - 1)));
			send(instance, "hello", "from " + inboxes.size());
		}

		Parallel.map(instances, (instance) -> send(instance, "a",
				numbers(0, 50).stream().map((n) -> instances.indexOf(instance) + "-" + n).toArray(String[]::new)));

		List<String> log = this.bus.database()
			.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence");
		assertThat(log).hasSize(306);
		for (int i = 0; i < 6; i++) {
			catchUp(subscriptions.get(i));
			assertThat(inboxes.get(i).entries()).isEqualTo(log.subList(i, log.size()));
		}
	}

	@Test
	void handlersWaitForEachOtherOnlyAtTheThreadLimit() {
		TestInstance instance = this.bus.start("fastbus.receive.max-threads=2");
		List<Inbox> inboxes = List.of(new Inbox(), new Inbox(), new Inbox());
		inboxes.forEach((inbox) -> instance.receiver().subscribe("a", StartPosition.now(), inbox.blockingOn("1")));

		send(instance, "a", "1", "2");

		eventually()
			.until(() -> instance.bus().subscriptions().maxLag() == 2 && instance.count("receive.messages") >= 2);
		assertThat(inboxes).filteredOn((inbox) -> inbox.entries().isEmpty()).isNotEmpty();
		inboxes.forEach(Inbox::release);
		inboxes.forEach((inbox) -> inbox.expect("1", "2"));
	}

}
