package dev.fastbus.postgres;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.ConnectionState.Status;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Held;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

class PostgresFaultTests {

	private static final String OWN_SESSIONS = "FROM pg_stat_activity WHERE datname = current_database() "
			+ "AND application_name = 'fastbus'";

	private final Set<Thread> earlierThreads = Thread.getAllStackTraces().keySet();

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private final List<Object> events = new CopyOnWriteArrayList<>();

	private final PostgresDatabase opened = new PostgresDatabase(
			TestLogs.source(this.database.url(this.proxy.port()), this.database.username(), this.database.password()),
			PostgresSettings.DEFAULTS, this.events::add);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	private final UUID writer = UUID.randomUUID();

	private final Append one = batch(this.writer, 0, 1, message("a", "one"));

	@BeforeEach
	void start() {
		this.opened.start();
	}

	@AfterEach
	void closingLeavesNoThreadOrConnection() {
		try (this.database; this.proxy) {
			this.opened.close();
			await().untilAsserted(() -> assertThat(Thread.getAllStackTraces().keySet())
				.filteredOn((thread) -> !this.earlierThreads.contains(thread))
				.noneMatch((thread) -> thread.getName().startsWith("fastbus-")));
			this.proxy.restore();
			await().until(() -> this.proxy.openConnections() == 0);
		}
	}

	@Test
	void retryAfterALostReplyStoresOneCopy() {
		this.proxy.cutAfterCommit(".append");
		assertFails(Kind.UNANSWERED, () -> this.log.append(this.one, soon()));
		assertThat(texts(this.log)).containsExactly("one");
		assertThat(this.log.append(this.one, soon())).isInstanceOf(AppendResult.Stored.class);
		assertThat(texts(this.log)).containsExactly("one");
	}

	@Test
	void attemptThatArrivesAfterItsRetryStoresNothing() {
		Held held = this.proxy.holdNext(".append");
		assertFails(Kind.UNANSWERED, () -> this.log.append(this.one, soon()));
		this.log.append(this.one, soon());
		held.release();
		assertThat(texts(this.log)).containsExactly("one");
	}

	@Test
	void attemptThatArrivesAfterAFenceStoresNothing() {
		Held held = this.proxy.holdNext(".append");
		assertFails(Kind.UNANSWERED, () -> this.log.append(this.one, soon()));
		assertThat(this.log.fence(this.writer, 0, false, soon()).lastStored()).isNull();
		held.release();
		assertThat(texts(this.log)).isEmpty();
	}

	@Test
	void largeWriteToASilentPeerEndsAtItsDeadline() {
		Append large = batch(this.writer, 0, 1, message("a", new byte[24 << 20]));
		store(this.log, message("a", "opens the connection"));
		this.proxy.silence();
		assertThat(assertFails(Kind.UNANSWERED, () -> this.log.append(large, after(500)))).contains("timed out");
		assertThat(assertFails(Kind.TRANSIENT, () -> this.log.append(large, after(200))))
			.contains("timed out connecting");
		this.proxy.cutAll();
	}

	@Test
	void linkThatDiedWhileIdleIsReplacedBeforeAnythingIsSent() {
		store(this.log, message("a", "zero"));
		Deadline idle = after(1100);
		this.database.execute("SELECT pg_terminate_backend(pid) " + OWN_SESSIONS);
		await().until(idle::hasPassed);
		assertThat(this.log.append(this.one, soon())).isInstanceOf(AppendResult.Stored.class);
		assertThat(this.events).isEmpty();
	}

	@Test
	void heldLockGivesADefiniteAnswerBeforeTheDeadlineAndBlocksNoUpkeep() throws Exception {
		store(this.log, message("a", "zero"));
		try (Connection blocker = inTransaction("SELECT FROM fastbus_log.bus FOR UPDATE")) {
			assertThat(assertFails(Kind.TRANSIENT, () -> this.log.append(this.one, after(2000)))).contains("55P03");
			assertThat(this.log.trim(PostgresMessageLog.Limits.through(1), soon()).entries()).isOne();
			blocker.rollback();
		}
		assertThat(texts(this.log)).isEmpty();
	}

	@Test
	void lowerConfiguredLockTimeoutIsKept() throws Exception {
		this.database.execute("ALTER DATABASE " + this.database.name() + " SET lock_timeout = '20ms'");
		try (Connection blocker = inTransaction("SELECT FROM fastbus_log.bus FOR UPDATE")) {
			assertThat(assertFails(Kind.TRANSIENT,
					() -> this.log.fence(this.writer, 0, false, Deadline.after(Duration.ofDays(100)))))
				.contains("55P03");
			blocker.rollback();
		}
	}

	@Test
	void interruptEndsAQueryAndStaysSet() throws Exception {
		CompletableFuture<String> result = new CompletableFuture<>();
		Thread caller = new Thread(() -> result.complete(catchThrowableOfType(LogException.class,
				() -> this.opened.call(ConnectionPurpose.READ, soon(),
						(session) -> session.command("SELECT pg_sleep(30)")))
			.getMessage() + "; flag " + Thread.currentThread().isInterrupted()));
		caller.start();
		await().until(() -> sessions("AND wait_event = 'PgSleep'") == 1);
		caller.interrupt();
		assertThat(result.get(20, TimeUnit.SECONDS)).isEqualTo("interrupted before the database answered; flag true");
		assertThat(this.opened.state().status()).isEqualTo(Status.CONNECTED);
	}

	@Test
	void busyReadsStarveNeitherWritesNorTheLiveReader() {
		Position start = this.log.range(soon()).head();
		for (int i = 0; i < ConnectionPurpose.READ.connections(); i++) {
			new Thread(() -> catchThrowableOfType(LogException.class, () -> this.opened.call(ConnectionPurpose.READ,
					soon(), (session) -> session.command("SELECT pg_sleep(30)"))))
				.start();
		}
		await().until(() -> sessions("AND wait_event = 'PgSleep'") == ConnectionPurpose.READ.connections());
		assertThat(assertFails(Kind.TRANSIENT, () -> this.log.range(after(100)))).contains("2 read connections");
		this.log.append(this.one, soon());
		assertThat(texts(this.log.read(new Read(start, 1, ChannelPattern.ALL, 1, true), soon()).batches()))
			.containsExactly("one");
	}

	@Test
	void readOnlySessionIsReplaced() {
		this.database.execute("ALTER DATABASE " + this.database.name() + " SET default_transaction_read_only = on");
		assertThat(assertFails(Kind.TRANSIENT, () -> this.log.append(this.one, soon()))).contains("25006");
		this.database.execute("BEGIN READ WRITE; ALTER DATABASE " + this.database.name() + " RESET ALL; COMMIT");
		assertThat(this.log.append(this.one, soon())).isInstanceOf(AppendResult.Stored.class);
	}

	@Test
	void refusalQuotesNoPayload() {
		this.database.execute("""
				ALTER TABLE fastbus_log.batch ADD CONSTRAINT no_b CHECK (strpos(channels, 'b') = 0);
				CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
				    IF strpos(NEW.channels, 'c') > 0 THEN RAISE 'no %', convert_from(NEW.body, 'UTF8'); END IF;
				    IF strpos(NEW.channels, 'd') > 0 THEN PERFORM convert_from(NEW.body, 'UTF8')::integer; END IF;
				    RETURN NEW;
				END $$;
				CREATE TRIGGER refuse BEFORE INSERT ON fastbus_log.batch FOR EACH ROW EXECUTE FUNCTION refuse()""");
		for (String channel : List.of("b", "c", "d")) {
			assertThat(assertFails(Kind.CONTENT, () -> store(this.log, message(channel, "s3cr3t"))))
				.containsPattern("23514, .*no_b|P0001|22P02")
				.doesNotContain("s3cr3t", "733363723374");
		}
	}

	@Test
	void deadListenLinkIsReplacedWithAHint() {
		AtomicInteger hints = new AtomicInteger();
		this.log.watch(hints::incrementAndGet);
		await().until(() -> hints.get() > 0);
		this.proxy.silenceExisting();
		await().until(() -> this.events.size() == 2);
		// The server still holds the first session.
		assertThat(sessions("")).isGreaterThan(1);
		await().until(() -> hints.get() > 1);
		hints.set(0);
		this.database.execute("NOTIFY fastbus_log");
		await().until(() -> hints.get() > 0);
	}

	@Test
	void lastWatcherTakesTheListenConnectionWithIt() {
		AtomicInteger hints = new AtomicInteger();
		PostgresMessageLog.Watch watch = this.log.watch(hints::incrementAndGet);
		await().until(() -> hints.get() > 0 && sessions("") == 1);
		watch.close();
		await().until(() -> sessions("") == 0);
		assertThat(this.events).isEmpty();
	}

	@Test
	void outageIsPublishedOnceAndItsEndIsFoundWithoutACall() {
		this.proxy.refuse();
		assertFails(Kind.TRANSIENT, () -> this.log.append(this.one, soon()));
		assertFails(Kind.TRANSIENT, () -> this.log.range(soon()));
		assertThat(this.opened.state().status()).isEqualTo(Status.LOST);
		assertThat(this.opened.state().failure()).hasMessageContaining("08001");
		this.proxy.restore();
		await().untilAsserted(() -> assertThat(this.events).hasExactlyElementsOfTypes(ConnectionLostEvent.class,
				ConnectionRestoredEvent.class));
		assertThat(this.opened.state().status()).isEqualTo(Status.CONNECTED);
	}

	@Test
	void stoppedLogRefusesCallsUntilItIsStartedAgain() {
		AtomicInteger hints = new AtomicInteger();
		this.log.watch(hints::incrementAndGet);
		this.opened.close();
		assertThat(assertFails(Kind.TRANSIENT, () -> this.log.append(this.one, soon()))).contains("stopped");
		hints.set(0);
		this.opened.start();
		assertThat(this.log.append(this.one, soon())).isInstanceOf(AppendResult.Stored.class);
		await().until(() -> hints.get() > 0);
	}

	private Connection inTransaction(String sql) throws Exception {
		Connection connection = this.database.connect();
		connection.setAutoCommit(false);
		connection.createStatement().execute(sql);
		return connection;
	}

	private long sessions(String condition) {
		return this.database.queryLong("SELECT count(*) " + OWN_SESSIONS + " " + condition);
	}

	/** Returns the failure's stack trace, with its causes. */
	private static String assertFails(Kind kind, ThrowingCallable call) {
		LogException failure = catchThrowableOfType(LogException.class, call);
		assertThat(failure).isNotNull();
		assertThat(failure.kind()).as(failure.getMessage()).isEqualTo(kind);
		StringWriter trace = new StringWriter();
		failure.printStackTrace(new PrintWriter(trace));
		return trace.toString();
	}

	private static Deadline after(long millis) {
		return Deadline.after(Duration.ofMillis(millis));
	}

	private static ConditionFactory await() {
		return Awaitility.await().atMost(Duration.ofSeconds(30)).pollInterval(Duration.ofMillis(20));
	}

}
