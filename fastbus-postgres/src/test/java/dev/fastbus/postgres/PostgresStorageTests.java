package dev.fastbus.postgres;

import java.time.Duration;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

import dev.fastbus.BusSetting;
import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.retention.Retention;
import dev.fastbus.retention.RetentionSettings;
import dev.fastbus.store.Append;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

@Tag("storage")
class PostgresStorageTests {

	private static final int MEGABYTE = 1 << 20;

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void viewHasOneRowPerMessage() {
		store(this.log, message("a", "one"), message("東", ""),
				new LogMessage("a", new byte[] { 0 }, Map.of("k", "v"), LogMessage.NEVER));
		this.log.append(Append.of(UUID.randomUUID(), 0, 1, LossNotice.ANY_CHANNEL), soon());
		store(this.log, message("b", "five"));
		assertThat(this.database.queryStrings("SELECT concat_ws('|', sequence, channel, encode(payload, 'escape'), "
				+ "headers) FROM fastbus_log.message WHERE created_at <= now() ORDER BY sequence"))
			.containsExactly("1|a|one|{}", "2|東||{}", "3|a|\\000|{\"k\": \"v\"}", "5|b|five|{}");
	}

	@Test
	void viewFetchesABodyOncePerBatch() {
		store(this.log, copies(2000, message("a", new byte[100])));
		assertThat(buffersFor("SELECT sum(length(payload)) FROM fastbus_log.message")).isLessThan(1000);
	}

	@Test
	void readSkipsExactlyTheBatchesWithNoMatch() {
		Position start = this.log.range(soon()).head();
		List<String> channels = List.of("a", "ab", "ba", "a.b", "a.bc", "a.b.c", "x.b", "aXb");
		channels.forEach((channel) -> store(this.log, message(channel, channel)));
		for (String text : List.of("a", "*", "a.*", "*.b", "a.**", "a.b.**", "*.b.**", "a.*.c")) {
			ChannelPattern pattern = ChannelPattern.parse(text);
			assertThat(texts(this.log.read(new Read(start, 99, pattern, MEGABYTE, false), soon()).batches())).as(text)
				.isEqualTo(channels.stream().filter(pattern::matches).toList());
		}
	}

	@Test
	void workStaysBoundedInALogThatWasEmptyWhenThePlansWereMade() {
		UUID writer = UUID.randomUUID();
		Position start = this.log.range(soon()).head();
		this.database.execute("VACUUM ANALYZE fastbus_log.batch");
		String append = "fastbus_log.append(1000, '" + writer + "', 0, i, i, E'\\na\\n', '{1}', '{1}', 'x')";
		this.opened.call(ConnectionPurpose.UPKEEP, soon(), (session) -> session
			.command("SET jit = off; SELECT count(*) FROM generate_series(1, 5000) i, " + append));
		assertThat(buffersFor("SELECT * FROM (VALUES (5001)) v (i), " + append)).isLessThan(50);
		Page page = this.log.read(new Read(start, Long.MAX_VALUE, ChannelPattern.parse("b"), 1, false), soon());
		assertThat(page.batches()).isEmpty();
		assertThat(page.end().sequence()).isEqualTo(4096);
	}

	@Test
	void functionsRefuseASnapshotOlderThanTheLock() {
		assertThatIllegalStateException()
			.isThrownBy(() -> this.database.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; "
					+ "SELECT fastbus_log.fence(1000, gen_random_uuid(), 0, false)"))
			.withMessageContaining("only at READ COMMITTED");
	}

	@Test
	void purgeForgetsOnlyExpiredKeysAndIdlePassingWriters() {
		UUID permanent = UUID.randomUUID();
		UUID recent = UUID.randomUUID();
		this.log.fence(UUID.randomUUID(), 0, false, soon());
		this.log.fence(permanent, 0, true, soon());
		this.log.fence(permanent, 0, false, soon());
		this.log.fence(recent, 0, false, soon());
		this.database.execute("""
				UPDATE fastbus_log.writer SET touched_at = now() - interval '31 days';
				INSERT INTO fastbus_log.idempotency_key SELECT i, 1, 1, now() FROM generate_series(1, 10001) i;
				INSERT INTO fastbus_log.idempotency_key VALUES ('live', 1, 1, now() + interval '1 hour')""");
		this.log.fence(recent, 0, false, soon());
		retention(Long.MAX_VALUE).trim();
		assertThat(this.database.queryStrings("SELECT id FROM fastbus_log.writer"))
			.containsExactlyInAnyOrder(permanent.toString(), recent.toString());
		assertThat(this.database.queryStrings("SELECT key FROM fastbus_log.idempotency_key")).containsExactly("live");
	}

	@Test
	void trimThroughTakesAsManyStepsAsItNeedsAndRefusesAForeignPosition() {
		LogMessage large = message("a", new byte[17 * MEGABYTE]);
		store(this.log, large);
		store(this.log, large);
		Position third = store(this.log, message("a", "three"));
		store(this.log, message("a", "four"));
		Retention retention = retention(Long.MAX_VALUE);
		assertThatIllegalArgumentException().isThrownBy(() -> retention.trimThrough(Position.of(3, 17)))
			.withMessageContaining("not in this log's history");
		assertThat(retention.trimThrough(third)).isEqualTo(3);
		assertThat(retention.trimThrough(third)).isZero();
		assertThat(texts(this.log)).containsExactly("four");
	}

	@Test
	void instancesTrimAtOnceWhileAWriterRetries() {
		UUID writer = UUID.randomUUID();
		CompletableFuture<Void> writing = CompletableFuture.runAsync(() -> {
			for (int ticket = 1; ticket <= 200; ticket++) {
				Append append = batch(writer, 0, ticket, message("a", "x"));
				assertThat(this.log.append(append, soon())).isEqualTo(this.log.append(append, soon()));
			}
		}, (task) -> new Thread(task).start());
		List<CompletableFuture<Long>> trimmers = IntStream.range(0, 3)
			.mapToObj(
					(i) -> CompletableFuture.supplyAsync(() -> trimUntil(writing), (task) -> new Thread(task).start()))
			.toList();
		writing.join();
		assertThat(trimmers.stream().mapToLong(CompletableFuture::join).sum()).isEqualTo(200);
		Page end = readAfter(this.log, this.log.range(soon()).head());
		assertThat(end.range().floor()).isEqualTo(end.range().head());
		assertThat(end.end().sequence()).isEqualTo(200);
	}

	@Test
	void diskUseLevelsOff() {
		Retention retention = retention(4 * MEGABYTE);
		byte[] incompressible = new byte[MEGABYTE];
		new Random(1).nextBytes(incompressible);
		LogMessage megabyte = message("a", incompressible);
		// Autovacuum can take a round's vacuum away, so the bounds allow for a few.
		long leastGrowth = Long.MAX_VALUE;
		long size = 0;
		for (int round = 0; round < 8; round++) {
			for (int i = 0; i < 6; i++) {
				store(this.log, megabyte);
			}
			retention.trim();
			long grown = this.database.queryLong("SELECT pg_total_relation_size('fastbus_log.batch')");
			leastGrowth = Math.min(leastGrowth, grown - size);
			size = grown;
		}
		assertThat(leastGrowth).isLessThan(MEGABYTE);
		assertThat(size).isLessThan(32L * MEGABYTE);
	}

	private long trimUntil(CompletableFuture<Void> done) {
		try (PostgresDatabase own = TestLogs.open(this.database)) {
			Retention retention = retention(own, new StoredLimits(BusSetting.ANY_AGE, 1L, null));
			long removed = 0;
			while (!done.isDone()) {
				removed += retention.trim();
			}
			return removed + retention.trim();
		}
	}

	private Retention retention(long maxBytes) {
		return retention(this.opened, new StoredLimits(Duration.ofDays(1), maxBytes, null));
	}

	private static Retention retention(PostgresDatabase database, StoredLimits limits) {
		PostgresMessageLog log = new PostgresMessageLog(database);
		return new Retention(log, log, new PostgresDurableStore(database),
				new RetentionSettings(limits, Duration.ofMinutes(1), false, Duration.ofMinutes(1)),
				(backlogs, current) -> {
				}, InstantSource.system());
	}

	/** Counts the pages that a query touches, on the connection that upkeep used last. */
	private long buffersFor(String sql) {
		String plan = this.opened.call(ConnectionPurpose.UPKEEP, soon(), (session) -> session
			.queryRow("EXPLAIN (ANALYZE, BUFFERS, FORMAT YAML) " + sql, (row) -> row.getString(1)));
		return Long.parseLong(plan.replaceFirst("(?s).*?Shared Hit Blocks: (\\d+).*", "$1"));
	}

	private static LogMessage[] copies(int count, LogMessage message) {
		LogMessage[] messages = new LogMessage[count];
		Arrays.fill(messages, message);
		return messages;
	}

}
