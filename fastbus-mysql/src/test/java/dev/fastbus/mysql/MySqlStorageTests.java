package dev.fastbus.mysql;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import dev.fastbus.testbed.contract.LogFixtures;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

@RequiresMySql
class MySqlStorageTests {

	private static final Duration HOUR = Duration.ofHours(1);

	private final MySqlTestDatabase database = TestStores.emptyLog();

	private final MySqlStore store = TestStores.start(this.database.url());

	private final MessageLog log = this.store.log();

	@AfterEach
	void stop() {
		this.store.close();
	}

	@Test
	void namesThatACollationWouldMergeStayApart() {
		List<String> names = List.of("order", "Order", "órder", "order ", "😀".repeat(255), "😁".repeat(255));
		for (String name : names) {
			assertThat(this.log.append(new Append(UUID.randomUUID(), 0, 1, 1, List.of(message(name, name)), null,
					List.of(new Append.Key(name, 0, HOUR)), List.of(new Expectation(name, 0))), soon()))
				.isInstanceOf(AppendResult.Stored.class);
			this.store.durable().create(name, name, Position.of(0, 0), soon());
		}

		assertThat(this.store.durable().list(soon())).extracting(DurableStore.Entry::name)
			.containsExactlyInAnyOrderElementsOf(names);
		assertThat(latest(ChannelPattern.parse("Order"), null)).containsExactly("Order");
	}

	@Test
	void heavyBatchComesASliceAtATime() {
		Position at = this.log.range(soon()).head();
		List<String> sent = IntStream.range(0, 300).mapToObj((i) -> i + "x".repeat(i * i % 5000)).toList();
		Position head = LogFixtures.store(this.log,
				sent.stream()
					.map((text) -> new LogMessage("c" + text.length() % 7, text.getBytes(StandardCharsets.UTF_8),
							Map.of("h", "v"), LogMessage.NEVER))
					.toArray(LogMessage[]::new));

		List<String> read = new ArrayList<>();
		while (!at.equals(head)) {
			Page page = this.log.read(new Read(at, Long.MAX_VALUE, ChannelPattern.ALL, 4000, true), soon());
			assertThat(page.batches().get(0).messages().stream().mapToLong(LogMessage::weight).sum())
				.isLessThan(10_000);
			read.addAll(texts(page.batches()));
			at = page.end();
		}

		assertThat(read).isEqualTo(sent);
	}

	@Test
	void latestMessagesAreFoundAcrossStepsAndInsideLargeBatches() {
		String large = "x".repeat(700_000);
		Position first = LogFixtures.store(this.log, message("p.a", "1" + large), message("p.b", "2" + large),
				message("p.c", "3"), message("p.a", "4"));
		IntStream.range(0, 1100).forEach((i) -> LogFixtures.store(this.log, message("p.d", "5")));

		assertThat(latest(ChannelPattern.parse("p.*"), null)).containsExactly("2" + large, "3", "4", "5");
		assertThat(latest(ChannelPattern.ALL, Position.of(3, first.batchId()))).containsExactly("1" + large,
				"2" + large, "3");
	}

	@Test
	void batchesStoredWhileTheClockWasAheadGetThePresentTime() {
		LogFixtures.store(this.log, message("a", "1"));
		this.database.execute("UPDATE fastbus_log_bus SET created_at = created_at + 86400000000");
		LogFixtures.store(this.log, message("a", "2"));

		await().until(() -> !this.store.trimmer().redate(soon()));
		LogFixtures.store(this.log, message("a", "3"));

		assertThat(batches(this.log).stream().map(StoredBatch::timestamp).toList()).isSorted()
			.allMatch(Instant.now().plus(HOUR)::isAfter);
	}

	@Test
	void purgeForgetsExpiredKeysAndIdleWritersButNoPermanentOne() {
		this.log.append(new Append(UUID.randomUUID(), 0, 1, 1, List.of(message("a", "1")), null,
				List.of(new Append.Key("k", 0, Duration.ZERO)), List.of()), soon());
		this.log.fence(UUID.randomUUID(), 0, true, soon());
		this.database.execute("UPDATE fastbus_log_writer SET touched_at = 0");

		this.store.trimmer().purge(soon());

		assertThat(this.database.queryStrings("SELECT permanent + 0 FROM fastbus_log_writer")).containsExactly("1");
		assertThat(this.database.queryLong("SELECT COUNT(*) FROM fastbus_log_key")).isZero();
	}

	private List<String> latest(ChannelPattern pattern, Position asOf) {
		return this.store.history()
			.latest(new LogHistory.Query(pattern, asOf, 100, 10 << 20), soon())
			.entries()
			.stream()
			.map((entry) -> new String(entry.message().payload(), StandardCharsets.UTF_8))
			.toList();
	}

}
