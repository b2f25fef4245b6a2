package dev.fastbus.transaction;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.DeliveryMode.RETRY;
import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.transaction.TransactionTestCase.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Commits about which the server's plain answer misleads. The application's role has no
 * grant on fastbus's schema, and has turned the server's warnings off.
 */
class UncertainCommitTests {

	private static final String WAITING = " FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND ";

	private static PostgresServer server;

	private static TestDatabase database;

	private static String role;

	private final AtomicReference<Receipt> receipt = new AtomicReference<>();

	@BeforeAll
	static void startServer() {
		server = PostgresServer.builder()
			.setting("autovacuum", "off")
			.setting("wal_writer_delay", "10s")
			.setting("bgwriter_delay", "10s")
			.start();
		database = server.createDatabase();
		role = database.createRole("secret");
		database.execute("ALTER ROLE " + role + " SET client_min_messages = error");
	}

	@AfterAll
	static void stopServer() {
		server.close();
	}

	@Test
	void idThatIsGivenOutAgainAfterCrashRecoveryProvesNothing() throws Exception {
		try (FaultProxy proxy = FaultProxy.start(server.port());
				TestInstance app = instance(proxy.port(), "60s").start()) {
			JdbcTemplate jdbc = app.bean(JdbcTemplate.class);
			database.execute("CREATE TABLE doom (n int); GRANT INSERT ON doom TO PUBLIC; "
					+ "CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql "
					+ "AS 'BEGIN PERFORM pg_sleep(60); RETURN NULL; END'; CREATE CONSTRAINT TRIGGER hang "
					+ "AFTER INSERT ON doom INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hang()");
			// A backend twice, because one recovery must also be told from the next, and
			// then the whole server, which is another one after a failover or restore
			// too.
			for (int crash = 0, round = 0; crash < 3; round++) {
				assertThat(round).as("rounds needed to have an id given out again three times").isLessThan(8);
				database.execute("CHECKPOINT");
				AtomicLong id = new AtomicLong();
				CompletableFuture<?> commit = commit(app, () -> {
					proxy.refuse();
					jdbc.execute("INSERT INTO doom VALUES (1)");
					id.set(jdbc.queryForObject("SELECT txid_current()", Long.class));
				});
				String hanging = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
				eventually(() -> assertThat(database.queryStrings(hanging)).hasSize(1));
				if (crash < 2) {
					ProcessHandle.of(database.queryLong(hanging)).orElseThrow().destroyForcibly();
				}
				else {
					server.crash();
					server.start();
				}
				Awaitility.await()
					.atMost(TIMEOUT)
					.ignoreExceptions()
					.until(() -> database.queryStrings(hanging).isEmpty());
				boolean reused = commitAnotherTransactionAs(id.get());
				proxy.restore();
				assertThat(commit).failsWithin(TIMEOUT);
				Outcome outcome = this.receipt.get().await(TIMEOUT);
				// A commit by the bus's upkeep can flush the id to the WAL, which then
				// keeps it.
				if (reused) {
					assertThat(outcome).isEqualTo(new Outcome.InDoubt());
					crash++;
				}
			}
		}
	}

	@ParameterizedTest
	@CsvSource({ "pg_cancel_backend,false", "pg_cancel_backend,true", "pg_terminate_backend,false" })
	void commitThatNoSynchronousStandbyHasIsInDoubt(String interruption, boolean jpa) throws Exception {
		TestInstance.Builder builder = instance(server.port(), "1s");
		try (TestInstance app = (jpa ? new JpaTransactionTests().configure(builder) : builder).start()) {
			try {
				CompletableFuture<?> commit = commitWithoutStandby(app, interruption);
				assertThat(commit.handle((result, failure) -> true)).succeedsWithin(TIMEOUT);
			}
			finally {
				requireStandby("");
			}
			assertThat(this.receipt.get().await(TIMEOUT)).isEqualTo(new Outcome.InDoubt());
		}
	}

	@Test
	void commitWhoseWaitWasCancelledIsSentOnceTheStandbysAreSatisfied() throws Exception {
		try (TestInstance app = instance(server.port(), "60s").start()) {
			CompletableFuture<?> commit;
			try {
				commit = commitWithoutStandby(app, "pg_cancel_backend");
			}
			finally {
				requireStandby("");
			}
			assertThat(commit).succeedsWithin(TIMEOUT);
			assertThat(this.receipt.get().await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		}
	}

	private CompletableFuture<?> commitWithoutStandby(TestInstance app, String interruption) {
		requireStandby("absent");
		CompletableFuture<?> commit = commit(app,
				() -> app.bean(JdbcTemplate.class).execute("INSERT INTO note VALUES (1)"));
		String interrupt = "SELECT " + interruption + "(pid)" + WAITING + "usename = '" + role + "'";
		eventually(() -> assertThat(database.queryStrings(interrupt)).hasSize(1));
		return commit;
	}

	private static void requireStandby(String name) {
		database.execute("ALTER SYSTEM SET synchronous_standby_names = '" + name + "'");
		database.execute("SELECT pg_reload_conf()");
		eventually(() -> assertThat(database.queryStrings("SHOW synchronous_standby_names")).containsExactly(name));
		// Commits follow the setting once the checkpointer has read it.
		database.execute("CHECKPOINT");
	}

	private static boolean commitAnotherTransactionAs(long id) throws Exception {
		try (Connection connection = database.connect(); Statement statement = connection.createStatement()) {
			long given = 0;
			while (given < id) {
				try (ResultSet row = statement.executeQuery("SELECT txid_current()")) {
					row.next();
					given = row.getLong(1);
				}
			}
			return given == id;
		}
	}

	private CompletableFuture<?> commit(TestInstance app, Runnable work) {
		return CompletableFuture.runAsync(() -> app.bean(TransactionTemplate.class).executeWithoutResult((status) -> {
			this.receipt.set(app.broadcaster().withMode(RETRY).broadcast("orders", "placed"));
			work.run();
		}), (task) -> new Thread(task).start());
	}

	private static TestInstance.Builder instance(int fastbusPort, String writeTimeout) {
		database.execute("CREATE TABLE IF NOT EXISTS note (n int); GRANT INSERT ON note TO PUBLIC");
		return TestInstance.on(database)
			.with("spring.datasource.username=" + role, "spring.datasource.password=secret",
					"spring.datasource.hikari.maximum-pool-size=1",
					"fastbus.datasource.url=" + database.url(fastbusPort),
					"fastbus.datasource.username=" + database.username(), "fastbus.write-timeout=" + writeTimeout);
	}

}
