package dev.fastbus.postgres;

import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.store.Staging;
import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.testbed.contract.Claimant;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.ds.PGSimpleDataSource;

import static dev.fastbus.postgres.LinkFixtures.after;
import static dev.fastbus.postgres.LinkFixtures.assertFails;
import static dev.fastbus.postgres.LinkFixtures.await;
import static dev.fastbus.postgres.LinkFixtures.inBackground;
import static dev.fastbus.postgres.LinkFixtures.sessions;
import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * A server whose synchronous standby never comes, so that every commit that waits for it
 * can be seen to wait.
 */
class SynchronousStandbyTests {

	private static PostgresServer server;

	private final TestDatabase database = TestLogs.migrated(server);

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	private final PostgresDurableStore listeners = new PostgresDurableStore(this.opened);

	@BeforeAll
	static void startServer() {
		server = PostgresServer.builder()
			.setting("synchronous_standby_names", "standby")
			.setting("synchronous_commit", "local")
			.setting("client_min_messages", "error")
			.start();
	}

	@AfterAll
	static void stopServer() {
		server.close();
	}

	@AfterEach
	void close() {
		this.opened.close();
	}

	@ParameterizedTest
	@ValueSource(strings = { "read committed", "serializable" })
	void appendItsResendAndAFenceEachWaitAndAreUnansweredIfThatIsCancelled(String isolation) {
		this.database.execute(
				"ALTER DATABASE " + this.database.name() + " SET default_transaction_isolation = '" + isolation + "'");
		Append one = batch(UUID.randomUUID(), 0, 1, message("a", "one"));
		requireStandby();

		assertWaitsAndIsUnanswered(() -> this.log.append(one, soon()));
		assertWaitsAndIsUnanswered(() -> this.log.append(one, soon()));
		assertWaitsAndIsUnanswered(() -> this.log.fence(one.writer(), 0, false, soon()));

		assertThat(texts(this.log)).containsExactly("one");
	}

	@Test
	void cancelledWaitIsNoticedBehindAPooler() {
		assumeTrue(PgBouncer.isInstalled(), "pgbouncer is not installed");
		requireStandby();
		try (PgBouncer bouncer = PgBouncer.start(server);
				PostgresDatabase pooled = TestLogs.open(this.database, this.database.url(bouncer.port()))) {
			assertWaitsAndIsUnanswered(() -> store(new PostgresMessageLog(pooled), message("a", "one")));
		}
	}

	@Test
	void queryTimeoutOfADataSourceDoesNotEndTheWait() {
		requireStandby();
		PGSimpleDataSource impatient = new PGSimpleDataSource();
		impatient.setUrl(this.database.url() + "?queryTimeout=1&user=" + this.database.username());
		try (PostgresDatabase timed = TestLogs.open(PostgresSources.of(impatient), PostgresSettings.DEFAULTS)) {
			Append one = batch(UUID.randomUUID(), 0, 1, message("a", "one"));

			assertThat(assertFails(Kind.UNANSWERED, () -> new PostgresMessageLog(timed).append(one, after(2000))))
				.hasMessageContaining("timed out");

			assertThat(texts(this.log)).isEmpty();
		}
		finally {
			cancelWaits();
		}
	}

	@Test
	void changesToADurableListenerWaitAlsoWhenRepeated() {
		Position start = Position.of(0, 1);
		Claimant owner = new Claimant(this.listeners, "mailer", Duration.ofMinutes(1));
		requireStandby();

		for (int attempt = 0; attempt < 2; attempt++) {
			assertWaitsAndIsUnanswered(() -> this.listeners.create("mailer", "a", start, soon()));
		}
		assertWaitsAndIsUnanswered(owner::renew);
		List<Partition> free = this.listeners.find("mailer", soon()).partitions();
		assertWaitsAndIsUnanswered(() -> owner.claim(free, 0));
		assertWaitsAndIsUnanswered(() -> owner.advance(0, start, Position.of(1, 1)));
		for (int attempt = 0; attempt < 2; attempt++) {
			assertWaitsAndIsUnanswered(() -> this.listeners.setPaused("mailer", true, soon()));
		}
		assertWaitsAndIsUnanswered(() -> this.listeners.move("mailer", start, soon()));
		for (int attempt = 0; attempt < 2; attempt++) {
			assertWaitsAndIsUnanswered(() -> this.listeners.delete("mailer", soon()));
		}
	}

	@Test
	void movingStagedMessagesWaitsAndSoDoesReadingTheirReceipts() {
		PostgresStaging staging = new PostgresStaging(this.opened);
		this.database.execute("SELECT fastbus_log.broadcast('a', 'one'); UPDATE fastbus_log.staged SET token = 7");
		requireStandby();

		assertWaitsAndIsUnanswered(() -> staging.move(10, 1000, List.of(), soon()));
		assertWaitsAndIsUnanswered(() -> staging.results(List.of(new Staging.Ref(1, 7)), soon()));
	}

	private void cancelWaits() {
		this.database.execute("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
	}

	private void requireStandby() {
		this.database.execute("ALTER DATABASE " + this.database.name() + " SET synchronous_commit = on");
	}

	private void assertWaitsAndIsUnanswered(ThrowingCallable call) {
		CompletableFuture<Throwable> result = inBackground(() -> catchThrowable(call));
		await().until(() -> result.isDone() || sessions(this.database, "wait_event = 'SyncRep'") > 0);
		cancelWaits();
		assertThat(result.join()).isInstanceOfSatisfying(LogException.class, (failure) -> {
			assertThat(failure.kind()).isEqualTo(Kind.UNANSWERED);
			assertThat(failure).hasMessageContaining("synchronous standby");
		});
	}

}
