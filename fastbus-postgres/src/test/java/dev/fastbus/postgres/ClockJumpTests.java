package dev.fastbus.postgres;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.retention.Retention;
import dev.fastbus.retention.RetentionSettings;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * To the database, a clock that moves is the same as every stored time moving the other
 * way, which is how these tests move it. When it is wrong, the instance's clock differs.
 */
@Tag("storage")
class ClockJumpTests {

	private static final Duration YEAR = Duration.ofDays(365);

	private static final Duration HOUR = Duration.ofHours(1);

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	private Duration clockError = Duration.ZERO;

	private final Retention retention = new Retention(this.log, this.log, new PostgresDurableStore(this.opened),
			new RetentionSettings(new StoredLimits(Duration.ofDays(1), null, null), Duration.ofMinutes(1), false,
					Duration.ofMinutes(1)),
			(backlogs, limits) -> {
			}, () -> Instant.now().minus(this.clockError));

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void agesGoOnAfterTheClockWasAheadForOneBatch() {
		store(this.log, living("before"));
		whileAhead(() -> store(this.log, living("ahead")));
		Position after = store(this.log, living("after"));
		assertThat(expired()).containsExactly(false, false, false);
		moveClock(HOUR.multipliedBy(2));
		store(this.log, living("later"));

		assertThat(expired()).containsExactly(true, true, true, false);
		assertThat(batches(this.log).stream().map(StoredBatch::timestamp).toList()).isSorted();
		assertThat(this.log.seek(Instant.now().minus(HOUR), soon()).position()).isEqualTo(after);
		assertThat(count("message WHERE created_at <= now()")).isEqualTo(4);
		assertThat(count("latest(NULL, NULL, NULL, NULL, 9, 999) WHERE channel IS NOT NULL")).isOne();
		moveClock(HOUR.multipliedBy(23));
		assertThat(this.retention.trim()).isEqualTo(3);
	}

	@Test
	void idleLogWhoseEveryTimeIsInTheFutureRecovers() {
		whileAhead(() -> List.of("a", "b", "c").forEach((text) -> store(this.log, living(text))));
		assertThat(this.retention.trim()).isZero();
		moveClock(HOUR.multipliedBy(25));
		assertThat(this.retention.trim()).isEqualTo(3);
	}

	@Test
	void longStretchStoredWhileTheClockWasAheadIsRedatedByTheNextTrim() {
		whileAhead(() -> this.database.execute("SELECT count(fastbus_log.store_batch(NULL, NULL, NULL, E'\\nc\\n', "
				+ "'{1}', '{0}', '', NULL, NULL, NULL)) FROM generate_series(1, 10100)"));
		store(this.log, living("after"));
		assertThat(this.retention.trim()).isZero();
		assertThat(count("batch WHERE created_at > now()")).isZero();
		moveClock(HOUR.multipliedBy(25));
		assertThat(this.retention.trim()).isEqualTo(10_101);
	}

	@Test
	void emptiedLogWhoseFloorIsInTheFutureRecovers() {
		whileAhead(() -> this.retention.trimThrough(store(this.log, living("ahead"))));
		this.retention.trim();
		store(this.log, living("after"));
		moveClock(HOUR.multipliedBy(2));
		assertThat(expired()).containsExactly(true);
	}

	@Test
	void keyTakenWhileTheClockWasAheadKeepsItsWindow() {
		assertThat(claim("long", YEAR)).isTrue();
		whileAhead(() -> claim("short", HOUR));
		this.retention.trim();
		assertThat(claim("short", HOUR)).isFalse();
		moveClock(HOUR.multipliedBy(2));
		assertThat(claim("short", HOUR)).isTrue();
		assertThat(claim("long", HOUR)).isFalse();
	}

	@Test
	void trimWhileTheClockIsAheadRemovesNothing() {
		claim("key", HOUR);
		this.log.fence(UUID.randomUUID(), 0, false, soon());
		whileAhead(() -> {
			store(this.log, living("ahead"));
			assertThat(this.retention.trim() + this.retention.trim()).isZero();
		});
		assertThat(List.of("idempotency_key", "writer")).allMatch((table) -> count(table) == 1);
	}

	@Test
	void clockThatWasBehindForAWhileAgesNothing() {
		store(this.log, living("before"));
		whileWrongBy(YEAR.negated(), () -> {
			store(this.log, living("behind"));
			assertThat(this.retention.trim()).isZero();
		});

		assertThat(expired()).containsExactly(false, false);
		assertThat(this.retention.trim()).isZero();
		assertThat(texts(this.log)).containsExactly("before", "behind");
	}

	@Test
	void messageStagedWhileTheClockWasAheadLivesNoLonger() {
		whileAhead(() -> this.database.execute("INSERT INTO fastbus_log.staged (channels, ends, body, lifetimes) "
				+ "VALUES ('{c}', '{0}', '', '{3600000}')"));
		this.database.execute("SELECT fastbus_log.move_staged(1000, 1, 1, '{}', '{}')");
		moveClock(HOUR.multipliedBy(2));
		assertThat(expired()).containsExactly(true);
	}

	@Test
	void receiptsAndRefusedMessagesOutlastAClockThatIsAhead() {
		// The purge asks the instance's real clock, so here the database's has to move.
		this.database.execute("""
				INSERT INTO fastbus_log.staged_receipt (id, token) VALUES (1, 1);
				INSERT INTO fastbus_log.refused_message (channel, payload, reason) VALUES ('c', '', '');
				CREATE FUNCTION public.now() RETURNS timestamptz RETURN pg_catalog.now() + interval '1 year';
				ALTER DATABASE %s SET search_path = public, pg_catalog""".formatted(this.database.name()));
		try (PostgresDatabase ahead = TestLogs.open(this.database)) {
			new PostgresStaging(ahead).purge(soon());
		}
		assertThat(count("staged_receipt") + count("refused_message")).isEqualTo(2);
	}

	@Test
	void leaseTakenWhileTheClockWasAheadEndsAfterOneMoreLease() {
		this.database.execute("SELECT fastbus_log.create_listener('l', '**', 0, 0)");
		whileAhead(() -> assertThat(acquire()).isTrue());
		assertThat(acquire()).isFalse();
		moveClock(Duration.ofMinutes(2));
		assertThat(acquire()).isTrue();
	}

	private boolean acquire() {
		UUID token = UUID.randomUUID();
		return count("acquire_listener('l', '" + token + "', 60000, '**') WHERE token = '" + token + "'") == 1;
	}

	private boolean claim(String key, Duration window) {
		return this.log.append(new Append(UUID.randomUUID(), 0, 1, 1, List.of(message("keyed", key)), null,
				List.of(new Append.Key(key, 0, window)), List.of()), soon()) instanceof AppendResult.Stored;
	}

	private List<Boolean> expired() {
		return batches(this.log).stream().map((batch) -> batch.messages().get(0).isExpired()).toList();
	}

	private long count(String rows) {
		return this.database.queryLong("SELECT count(*) FROM fastbus_log." + rows);
	}

	private void whileAhead(Runnable action) {
		whileWrongBy(YEAR, action);
	}

	private void whileWrongBy(Duration error, Runnable action) {
		moveClock(error);
		this.clockError = error;
		action.run();
		this.clockError = Duration.ZERO;
		moveClock(error.negated());
	}

	private void moveClock(Duration by) {
		this.database.execute(String.join(";", this.database.queryStrings("""
				SELECT format('UPDATE %s SET %I = %2$I - interval ''SECONDS s''', c.oid::regclass, a.attname)
				FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
				WHERE c.relnamespace = 'fastbus_log'::regnamespace AND c.relkind = 'r'
				  AND a.atttypid = 'timestamptz'::regtype""".replace("SECONDS", String.valueOf(by.toSeconds())))));
	}

	private static LogMessage living(String text) {
		return new LogMessage(text, message(text, text).payload(), Map.of(),
				System.currentTimeMillis() + HOUR.toMillis());
	}

}
