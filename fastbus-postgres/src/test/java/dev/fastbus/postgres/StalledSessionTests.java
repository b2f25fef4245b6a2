package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogHistory.Query;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Partway;
import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.testbed.contract.Claimant;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.postgres.LinkFixtures.after;
import static dev.fastbus.postgres.LinkFixtures.await;
import static dev.fastbus.postgres.LinkFixtures.inBackground;
import static dev.fastbus.postgres.LinkFixtures.sessions;
import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

class StalledSessionTests {

	private static final String WAITS_FOR_CLIENT = "state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')";

	@AutoClose
	private final LoggedLines logged = new LoggedLines();

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final List<AutoCloseable> resources = new ArrayList<>(List.of(this.database));

	private final PostgresDatabase healthy = closeLater(TestLogs.open(this.database));

	private final PostgresMessageLog log = new PostgresMessageLog(this.healthy);

	private final FaultProxy proxy = closeLater(FaultProxy.start(PostgresServer.shared().port()));

	@AfterEach
	void close() throws Exception {
		for (AutoCloseable resource : this.resources) {
			resource.close();
		}
	}

	@ParameterizedTest(name = "behind a pooler: {0}")
	@ValueSource(booleans = { false, true })
	void appendThatLosesItsSyncDoesNotBlockOtherWriters(boolean pooled) {
		assumeTrue(!pooled || PgBouncer.isInstalled(), "pgbouncer is not installed");
		PostgresMessageLog other = this.log;
		if (pooled) {
			int port = closeLater(PgBouncer.start(PostgresServer.shared())).port();
			this.proxy.retarget(port);
			other = new PostgresMessageLog(closeLater(TestLogs.open(this.database, this.database.url(port))));
		}
		PostgresMessageLog silenced = new PostgresMessageLog(throughProxy());
		stallForGood(".append", Partway.beforeLast('S'), () -> store(silenced, message("a", "lost")));

		other.append(batch(UUID.randomUUID(), 0, 1, message("a", "next")), after(15_000));

		assertThat(texts(this.log)).containsExactly("next");
	}

	@Test
	@Tag("slow")
	void fenceThatLosesItsCommitDoesNotBlockWritersWhoseWaitsAreShort() {
		this.database.execute("ALTER DATABASE " + this.database.name() + " SET lock_timeout = '20ms'; ALTER DATABASE "
				+ this.database.name() + " SET default_transaction_isolation = serializable");
		PostgresMessageLog silenced = new PostgresMessageLog(throughProxy());
		stallForGood(".fence(", Partway.beforeLast('E'), () -> silenced.fence(UUID.randomUUID(), 0, false, soon()));

		await().ignoreException(LogException.class).until(() -> store(this.log, message("a", "next")) != null);

		assertThat(texts(this.log)).containsExactly("next");
	}

	@Test
	@Tag("slow")
	void trimThatLosesItsSyncDoesNotStopRetention() {
		store(this.log, message("a", "old"));
		PostgresMessageLog silenced = new PostgresMessageLog(throughProxy());
		stallForGood(".trim", Partway.beforeLast('S'), () -> silenced.trim(Limits.through(1), soon()));

		assertThat(this.log.trim(Limits.through(1), after(15_000)).entries()).isOne();
	}

	@Test
	@Tag("slow")
	void moveThatLosesItsSyncIsEndedButAnApplicationsTransactionIsNot() throws SQLException {
		this.database.execute("SELECT fastbus_log.broadcast('a', 'staged')");
		Connection application = this.database.dataSource(this.proxy.port()).getConnection();
		closeLater(() -> application.abort(Runnable::run));
		stall("'own'", Partway.beforeLast('S'),
				() -> application.createStatement().execute("SELECT fastbus_log.broadcast('a', 'own')"));
		PostgresStaging silenced = new PostgresStaging(throughProxy());
		stallForGood(".move_staged", Partway.beforeLast('S'), () -> silenced.move(10, 1000, List.of(), soon()));

		new PostgresStaging(this.healthy).move(10, 1000, List.of(), after(15_000));

		assertThat(texts(this.log)).containsExactly("staged");
		assertThat(sessions(this.database, WAITS_FOR_CLIENT + " AND query LIKE '%''own''%'")).isOne();
	}

	@Test
	@Tag("slow")
	void anotherRolesSessionIsNamedAndEndedOnceThatIsGranted() {
		String waiter = roleThatRunsTheBus();
		PostgresMessageLog other = logAs(waiter, this.database.url());
		PostgresMessageLog silenced = logAs(roleThatRunsTheBus(), this.database.url(this.proxy.port()));
		stallForGood(".append", Partway.beforeLast('S'), () -> store(silenced, message("a", "lost")));

		CompletableFuture<?> next = inBackground(
				() -> other.append(batch(UUID.randomUUID(), 0, 1, message("a", "next")), after(30_000)));
		await().until(() -> this.logged.all().contains("grant its login pg_read_all_stats and pg_signal_backend"));
		this.database.execute("GRANT pg_read_all_stats, pg_signal_backend TO " + waiter);

		next.join();
		assertThat(texts(this.log)).containsExactly("next");
	}

	@Test
	@Tag("slow")
	void loginThatHasAssumedARoleEndsItsOwnStalledSession() {
		String login = this.database.createRole("secret");
		String role = roleThatRunsTheBus();
		this.database.execute("GRANT " + role + " TO " + login + "; ALTER ROLE " + login + " SET role = " + role);
		PostgresMessageLog own = logAs(login, this.database.url(this.proxy.port()));

		stall(".append", Partway.beforeLast('S'), () -> store(own, message("a", "lost")));

		await().until(() -> sessions(this.database, WAITS_FOR_CLIENT) == 0);
	}

	@Test
	void renewalThatLosesItsSyncDoesNotKeepTheListenerFromOthers() throws SQLException {
		PostgresDurableStore listeners = new PostgresDurableStore(this.healthy);
		listeners.create("mailer", "a", Position.of(0, 1), soon());
		new Claimant(listeners, "mailer", Duration.ofMillis(1)).acquire();
		Connection old = this.database.dataSource(this.proxy.port()).getConnection();
		closeLater(() -> old.abort(Runnable::run));
		// A lone statement, as 0.1.0 sends it.
		stallForGood("durable_lease", Partway.beforeLast('S'),
				() -> old.createStatement().execute("UPDATE \"fastbus_log\".durable_lease SET failure = NULL"));

		await().until(new Claimant(listeners, "mailer", Duration.ofMinutes(1))::acquire);
	}

	@Test
	void abandonedReadWhoseAnswerIsStuckIsEnded() {
		Position start = this.log.range(soon()).head();
		store(this.log, message("a", new byte[24 << 20]));
		PostgresMessageLog silenced = new PostgresMessageLog(throughProxy());
		AtomicReference<Thread> reader = new AtomicReference<>();
		stall(".read", Partway.fraction(1), () -> {
			reader.set(Thread.currentThread());
			silenced.read(new Read(start, Long.MAX_VALUE, ChannelPattern.ALL, Long.MAX_VALUE, true), soon());
		});

		reader.get().interrupt();

		await().until(() -> sessions(this.database, WAITS_FOR_CLIENT) == 0);
	}

	@Test
	void historyQueriesThatTimeOutEndOnTheServerAlsoBehindAPooler() {
		assumeTrue(PgBouncer.isInstalled(), "pgbouncer is not installed");
		int port = closeLater(PgBouncer.start(PostgresServer.shared(), 30)).port();
		PostgresHistory history = new PostgresHistory(
				closeLater(TestLogs.open(this.database, this.database.url(port))));
		makeHistorySlow();

		for (int i = 0; i < 5; i++) {
			assertThat(catchThrowableOfType(LogException.class, () -> latest(history, after(200))))
				.hasMessageContaining("timed out");
		}

		await().until(() -> sessions(this.database, "wait_event = 'PgSleep'") == 0);
	}

	@Test
	void slowHistoryLeavesConnectionsForSubscribingAndReplays() {
		Position start = this.log.range(soon()).head();
		store(this.log, message("a", "one"));
		makeHistorySlow();
		for (int i = 0; i < 2; i++) {
			inBackground(() -> latest(new PostgresHistory(this.healthy), soon()));
		}
		await().until(() -> sessions(this.database, "wait_event = 'PgSleep'") == 2);

		assertThat(this.log.range(after(10_000)).head().sequence()).isOne();
		assertThat(texts(readAfter(this.log, start).batches())).containsExactly("one");
	}

	private void makeHistorySlow() {
		this.database.execute("""
				DO $$ DECLARE f oid; BEGIN
				    FOR f IN SELECT oid FROM pg_proc
				             WHERE pronamespace = 'fastbus_log'::regnamespace AND proname LIKE 'latest%' LOOP
				        EXECUTE regexp_replace(pg_get_functiondef(f), E'\\nBEGIN\\n', ' BEGIN PERFORM pg_sleep(60); ');
				    END LOOP;
				END $$""");
	}

	private static Object latest(PostgresHistory history, Deadline deadline) {
		return history.latest(new Query(ChannelPattern.ALL, null, 10, 1000), deadline);
	}

	/** Leaves a statement's session waiting for a client that it no longer hears. */
	private void stall(String marker, Partway point, ThrowingCallable call) {
		long before = sessions(this.database, WAITS_FOR_CLIENT);
		Fault fault = this.proxy.silencePartway(marker, point);
		inBackground(() -> catchThrowable(call));
		fault.await();
		await().until(() -> sessions(this.database, WAITS_FOR_CLIENT) == before + 1);
	}

	/**
	 * Also cuts the statement's own instance off, so that it can't come to the rescue.
	 */
	private void stallForGood(String marker, Partway point, ThrowingCallable call) {
		stall(marker, point, call);
		this.proxy.silence();
	}

	private String roleThatRunsTheBus() {
		String role = this.database.createRole("secret");
		this.database.execute("GRANT USAGE ON SCHEMA fastbus_log TO " + role
				+ "; GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA fastbus_log TO " + role);
		return role;
	}

	private PostgresMessageLog logAs(String role, String url) {
		return new PostgresMessageLog(
				closeLater(TestLogs.open(TestLogs.source(url, role, "secret"), PostgresSettings.DEFAULTS)));
	}

	private PostgresDatabase throughProxy() {
		return closeLater(TestLogs.open(this.database, this.database.url(this.proxy.port())));
	}

	private <T extends AutoCloseable> T closeLater(T resource) {
		this.resources.add(0, resource);
		return resource;
	}

}
