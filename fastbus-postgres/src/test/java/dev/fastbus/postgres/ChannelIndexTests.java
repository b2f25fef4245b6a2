package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;

@Tag("storage")
class ChannelIndexTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void quietChannelCostsNoMoreInALongerLog() throws SQLException {
		store(this.log, message("quiet.one", "first"));
		fill(2047, "'order.' || n");
		index();
		Position floor = this.log.range(soon()).floor();
		List<String> searches = List.of("SELECT fastbus_log.last_on_channel('order.new', 0)",
				"SELECT fastbus_log.last_on_channel('quiet.one', 0)",
				"SELECT * FROM fastbus_log.latest_messages(NULL, NULL, E'\\nquiet.one\\n', NULL, '{quiet.one}', 9, 999)",
				"SELECT * FROM fastbus_log.latest_messages(NULL, NULL, NULL, '[.]one', '{*.one}', 9, 999)");
		List<Long> before = pages(searches);

		fill(40 * 512, "'order.' || n % 100");
		index();

		List<Long> after = pages(searches);
		for (int i = 0; i < searches.size(); i++) {
			assertThat(after.get(i)).as(searches.get(i)).isLessThan(2 * before.get(i));
		}
		Page page = this.log.read(new Read(floor, Long.MAX_VALUE, ChannelPattern.parse("quiet.*"), 1 << 20, false),
				soon());
		assertThat(page.batches()).hasSize(1);
		assertThat(page.end()).as("one read goes all the way").isEqualTo(page.range().head());
	}

	@Test
	void answersAreTheSameWithTheIndexAndWithout() {
		fill(1500, "CASE WHEN n IN (1, 512, 513, 1400) THEN 'user.7.mail' ELSE 'user.' || n % 5 || '.chat' END");
		this.database.execute(
				"SELECT fastbus_log.store_batch(NULL, NULL, NULL, E'\\n', '{}', '{}', '', NULL, NULL, 'user.7.mail')");
		fill(1200, "'other'");
		Position middle = store(this.log, message("user.7.mail", "a"), message("user.8", "b"), message("user.7", "c"));
		store(this.log, IntStream.range(0, 3000).mapToObj((i) -> message("many." + i, "")).toArray(LogMessage[]::new));
		fill(2000, "CASE WHEN n IN (900, 1999) THEN 'user.7' ELSE 'other' END");
		List<Object> without = answers(middle);

		index();

		assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.span")).isEqualTo(9);
		assertThat(answers(middle)).isEqualTo(without);

		this.log.trim(Limits.through(1100), soon());
		List<Object> trimmed = answers(middle);
		index();
		assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.span")).isEqualTo(7);
		assertThat(answers(middle)).isEqualTo(trimmed);
		this.database.execute("DELETE FROM fastbus_log.span");
		assertThat(answers(middle)).isEqualTo(trimmed);
	}

	@Test
	void indexOfAnotherHistoryIsIgnoredAndReplaced() {
		fill(1100, "'old'");
		index();
		this.database.execute("TRUNCATE fastbus_log.batch");
		fill(1100, "CASE WHEN n = 3 THEN 'new' ELSE 'other' END");

		assertThat(read(ChannelPattern.parse("new"), Long.MAX_VALUE)).startsWith("3");
		index();
		assertThat(read(ChannelPattern.parse("new"), Long.MAX_VALUE)).startsWith("3");
		assertThat(this.database.queryLong("SELECT fastbus_log.indexed_through()")).isEqualTo(1024);
	}

	@Test
	void latestFetchesABatchOnceHoweverManyChannelsEndInIt() throws SQLException {
		int channels = 3000;
		Position head = store(this.log,
				IntStream.range(0, 2 * channels)
					.mapToObj((i) -> message("price." + i % channels, "value " + i))
					.toArray(LogMessage[]::new));

		List<LogHistory.Entry> entries = latest(ChannelPattern.parse("price.*"),
				Position.of(head.sequence() - 1000, head.batchId()));

		assertThat(entries).extracting((entry) -> new String(entry.message().payload()))
			.isEqualTo(IntStream.range(2000, 5000).mapToObj((i) -> "value " + i).toList());
		assertThat(pages(List.of("SELECT * FROM fastbus_log.latest(NULL, NULL, NULL, NULL, 9999, 9999999)")).get(0))
			.isLessThan(channels / 10);
	}

	@Test
	void readLeavesOutWhatNobodyWants() {
		Position start = store(this.log, message("before", ""));
		List<LogMessage> sent = new ArrayList<>();
		// A whole batch, one that comes in slices, and one with nothing that is wanted.
		for (int count : new int[] { 300, 3000, 7 }) {
			LogMessage[] batch = IntStream.range(0, count)
				.mapToObj((i) -> new LogMessage((i == 50) ? ".own" : "c+." + i % 100,
						String.valueOf(i).repeat(i % 60).getBytes(), (i % 3 == 0) ? Map.of("n", "é" + i) : Map.of(),
						(i % 7 == 3) ? 1 : LogMessage.NEVER))
				.toArray(LogMessage[]::new);
			store(this.log, batch);
			sent.addAll(List.of(batch));
		}
		ChannelPattern wanted = ChannelPattern
			.anyOf(List.of(ChannelPattern.parse("c+.17"), ChannelPattern.parse("*.99")));

		List<LogMessage> read = new ArrayList<>();
		for (Position at = start; read.size() < sent.size();) {
			Page page = this.log.read(new Read(at, Long.MAX_VALUE, ChannelPattern.EVERYTHING, 128 << 10, true, wanted),
					soon());
			page.batches().forEach((batch) -> read.addAll(batch.messages()));
			at = page.end();
			assertThat(at.sequence()).isEqualTo(start.sequence() + read.size());
		}

		for (int i = 0; i < sent.size(); i++) {
			LogMessage message = sent.get(i);
			boolean internal = message.channel().equals(".own");
			assertThat(read.get(i).isOmitted()).as("%d", i).isEqualTo(!internal && !wanted.matches(message.channel()));
			if (!read.get(i).isOmitted()) {
				assertThat(read.get(i).channel()).isEqualTo(message.channel());
				assertThat(read.get(i).payload()).isEqualTo(message.payload());
				assertThat(read.get(i).headers()).isEqualTo(message.headers());
				assertThat(read.get(i).isExpired()).isEqualTo(!internal && message.isExpired());
			}
		}
	}

	private List<Object> answers(Position middle) {
		List<Object> answers = new ArrayList<>();
		List<ChannelPattern> patterns = Stream
			.of("user.7.mail", "user.7", "user.7.**", "*.*.mail", "many.9", "none", "*.8")
			.map(ChannelPattern::parse)
			.toList();
		for (ChannelPattern pattern : patterns) {
			answers.add(read(pattern, Long.MAX_VALUE));
			answers.add(read(pattern, 2300));
			for (Position asOf : new Position[] { null, middle,
					Position.of(middle.sequence() - 1, middle.batchId()) }) {
				answers.add(latest(pattern, asOf).stream().map(LogHistory.Entry::position).toList());
			}
			answers.add(this.database.queryStrings("SELECT fastbus_log.last_on_channel('" + pattern + "', 0)"));
		}
		answers.add(read(ChannelPattern.anyOf(patterns), Long.MAX_VALUE));
		return answers;
	}

	/** Returns the sequences of matches and notices, and then where reading ended. */
	private List<String> read(ChannelPattern pattern, long through) {
		List<String> found = new ArrayList<>();
		Position at = this.log.range(soon()).floor();
		long end = Math.min(through, this.log.range(soon()).head().sequence());
		while (at.sequence() < end) {
			Page page = this.log.read(new Read(at, through, pattern, 1 << 20, false), soon());
			for (StoredBatch batch : page.batches()) {
				IntStream.range(0, Math.max(1, batch.messages().size()))
					.filter((i) -> batch.notice() != null || pattern.matches(batch.messages().get(i).channel()))
					.forEach((i) -> found.add(String.valueOf(batch.firstSequence() + i)));
			}
			at = page.end();
		}
		found.add(at.toString());
		return found;
	}

	private List<LogHistory.Entry> latest(ChannelPattern pattern, Position asOf) {
		return new PostgresHistory(this.opened).latest(new LogHistory.Query(pattern, asOf, 10_000, 1 << 24), soon())
			.entries();
	}

	private List<Long> pages(List<String> queries) throws SQLException {
		List<Long> pages = new ArrayList<>();
		try (Connection connection = this.database.connect()) {
			for (String query : queries) {
				// The first run reads the catalogue as well.
				Pages.touchedBy(connection, query);
				pages.add(Pages.touchedBy(connection, query));
			}
		}
		return pages;
	}

	/** Adds batches of one message each, numbered n from 1. */
	private void fill(int batches, String channel) {
		this.database.execute("""
				INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size,
				    channels, channel_indexes, ends, body)
				SELECT h.sequence + n, h.sequence + n, uuid_hash_extended(gen_random_uuid(), 0), now(), 200,
				    h.total_size + 200 * n, E'\\n' || (%s) || E'\\n', '{1}', '{1}', 'x'
				FROM fastbus_log.head h, generate_series(1, %d) n""".formatted(channel, batches));
	}

	private void index() {
		for (int steps = 0; this.log.index(soon()); steps++) {
			assertThat(steps).isLessThan(100);
		}
	}

}
