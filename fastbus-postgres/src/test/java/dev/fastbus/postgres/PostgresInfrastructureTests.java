package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.ResultSet;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.Page;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

class PostgresInfrastructureTests {

	private static final Duration PATIENCE = Duration.ofSeconds(30);

	@AutoClose
	private final LoggedLines logged = new LoggedLines();

	@Test
	void behindPgBouncerItWarnsOnceAndLeavesNothingInTheSession() throws Exception {
		assumeTrue(PgBouncer.isInstalled(), "pgbouncer is not installed");
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				PgBouncer bouncer = PgBouncer.start(PostgresServer.shared(), 1);
				PostgresDatabase opened = TestLogs.open(database, database.url(bouncer.port()))) {
			PostgresMessageLog log = new PostgresMessageLog(opened);
			log.watch(() -> {
			});
			for (int i = 0; i < 8; i++) {
				store(log, message("a", "m" + i));
				log.trim(Limits.through(i), soon());
				assertThat(texts(log)).containsExactly("m" + i);
			}
			log.reclaim(soon());
			// The pool's only session is the one that Flyway and every call used.
			try (Connection next = database.dataSource(bouncer.port()).getConnection();
					ResultSet row = next.createStatement().executeQuery("""
							SELECT concat_ws('|', current_setting('search_path'), current_setting('role'),
							    current_setting('lock_timeout'), current_setting('enable_seqscan'),
							    (SELECT count(*) FROM pg_prepared_statements),
							    (SELECT count(*) FROM pg_listening_channels()),
							    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()))
							""")) {
				row.next();
				assertThat(row.getString(1)).isEqualTo("\"$user\", public|none|0|on|0|0|0");
			}
			assertThat(this.logged.all()).containsOnlyOnce("connected through a pooler");
		}
	}

	@Test
	void silentFirstHostLeavesTimeForTheSecond() {
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				FaultProxy first = FaultProxy.start(PostgresServer.shared().port());
				PostgresDatabase opened = TestLogs.open(database,
						url(database, first.port(), PostgresServer.shared().port()))) {
			first.silence();
			assertThat(new PostgresMessageLog(opened).append(batch(UUID.randomUUID(), 0, 1, message("a", "one")),
					Deadline.after(Duration.ofMillis(5900))))
				.isInstanceOf(AppendResult.Stored.class);
		}
	}

	@Test
	@Tag("failover")
	void multiHostUrlFollowsAFailoverAndNoticesWhatTheStandbyMissed() {
		assumeTrue(PostgresServer.shared().supportsStandby(), "these binaries have no pg_basebackup");
		try (PostgresServer primary = PostgresServer.builder().start();
				FaultProxy replication = FaultProxy.start(primary.port())) {
			TestDatabase database = primary.createDatabase();
			try (PostgresServer standby = primary.createStandby(replication.port());
					PostgresDatabase opened = TestLogs.open(database, url(database, standby.port(), primary.port()))) {
				PostgresMessageLog log = new PostgresMessageLog(opened);
				AtomicInteger hints = new AtomicInteger();
				log.watch(hints::incrementAndGet);
				Position replicated = store(log, message("a", "one"));
				await().atMost(PATIENCE)
					.ignoreExceptions()
					.until(() -> database.on(standby).queryLong("SELECT count(*) FROM fastbus_log.message") == 1);
				replication.refuse();
				Position missed = store(log, message("a", "missed"));
				primary.crash();
				standby.promote();

				Append next = batch(UUID.randomUUID(), 0, 1, message("a", "two"));
				await().atMost(PATIENCE)
					.ignoreException(LogException.class)
					.until(() -> log.append(next, soon()) instanceof AppendResult.Stored);
				assertThat(texts(readAfter(log, replicated).batches())).isEqualTo(List.of("two"));
				assertThat(readAfter(log, missed).continuity()).isEqualTo(Page.Continuity.RESET);
				hints.set(0);
				await().atMost(PATIENCE).until(() -> {
					store(log, message("a", "more"));
					return hints.get() >= 3;
				});
			}
		}
	}

	private static String url(TestDatabase database, int firstPort, int secondPort) {
		return "jdbc:postgresql://127.0.0.1:" + firstPort + ",127.0.0.1:" + secondPort + "/" + database.name();
	}

}
