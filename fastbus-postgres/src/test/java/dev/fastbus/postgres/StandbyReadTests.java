package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.ConnectionState;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.store.LogHistory.Query;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PgBouncer;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.assertj.core.api.Assertions;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.postgres.LinkFixtures.await;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

@Tag("failover")
class StandbyReadTests {

	@ParameterizedTest(name = "behind a pooler: {0}")
	@ValueSource(booleans = { false, true })
	void noAnswerOfAStandbyIsTrusted(boolean pooled) {
		assumeTrue(PostgresServer.shared().supportsStandby(), "these binaries have no pg_basebackup");
		assumeTrue(!pooled || PgBouncer.isInstalled(), "pgbouncer is not installed");
		try (PostgresServer primary = PostgresServer.builder().start();
				PostgresServer standby = primary.createStandby();
				FaultProxy router = FaultProxy.start(primary.port());
				PgBouncer bouncer = pooled ? PgBouncer.start(router.port(), 1) : null) {
			TestDatabase database = primary.createDatabase();
			try (PostgresDatabase opened = TestLogs.open(database,
					database.url(pooled ? bouncer.port() : router.port()))) {
				PostgresMessageLog log = new PostgresMessageLog(opened);
				standby.catchUpWith(primary);
				standby.pauseReplay();
				Position head = store(log, message("a", "one"));
				List<ThrowingCallable> reads = List.of(
						() -> log.read(new Read(head, Long.MAX_VALUE, ChannelPattern.ALL, 1000, true), soon()),
						() -> log.range(soon()),
						() -> new PostgresHistory(opened).latest(new Query(ChannelPattern.ALL, head, 10, 1000), soon()),
						() -> new PostgresDurableStore(opened).find("mailer", soon()));
				// Behind a pooler, the links that these open outlive the switch.
				reads.forEach((read) -> assertThat(catchThrowable(read)).isNull());

				router.retarget(standby.port());
				router.cutAll();

				for (ThrowingCallable read : reads) {
					await().until(() -> {
						LogException failure = catchThrowableOfType(LogException.class, read);
						assertThat(failure).as("the standby's answer was refused").isNotNull();
						return failure.kind() == Kind.TRANSIENT && failure.getMessage().contains("is a standby");
					});
				}
				assertThat(opened.state().status()).isEqualTo(ConnectionState.Status.LOST);
				router.retarget(primary.port());
				router.cutAll();
				assertThat(await().ignoreException(LogException.class)
					.until(() -> readAfter(log, head), (page) -> true)
					.continuity()).isEqualTo(Page.Continuity.INTACT);
			}
		}
	}

	@Test
	void statementThatIsRoutedToAStandbyRefusesByItself() throws Exception {
		assumeTrue(PostgresServer.shared().supportsStandby(), "these binaries have no pg_basebackup");
		try (PostgresServer primary = PostgresServer.builder().start();
				PostgresServer standby = primary.createStandby()) {
			TestDatabase database = primary.createDatabase();
			try (PostgresDatabase opened = TestLogs.open(database, database.url(primary.port()));
					Connection connection = connectOnceCaughtUp(database, primary, standby)) {
				PostgresMessageLog log = new PostgresMessageLog(opened);
				Position shared = log.range(soon()).head();
				standby.pauseReplay();
				Position head = store(log, message("a", "one"));
				// As behind a balancer that showed the primary when the link was opened.
				Session session = new Session(connection, opened.schema(), true, false);
				String releasedRead = "SELECT continuity FROM ${schema}.read(?, ?, 100, NULL, NULL, 1000)";

				List<ThrowingCallable> reads = List.of(
						() -> session.queryRow(releasedRead, (row) -> row.getString(1), head.sequence(),
								head.batchId()),
						() -> Reads.read(session, new Read(head, Long.MAX_VALUE, ChannelPattern.ALL, 1000, true)),
						() -> Reads.range(session), () -> Reads.seek(session, Instant.now()),
						() -> PostgresHistory.latest(session, new Query(ChannelPattern.ALL, null, 10, 1000)));

				assertThat(reads.stream().map(Assertions::catchThrowable).toList())
					.allSatisfy((failure) -> assertThat(failure).isInstanceOfSatisfying(SQLException.class,
							(refusal) -> assertThat(refusal.getSQLState()).isEqualTo(SqlErrors.STANDBY)));
				String continuity = session.queryRow(releasedRead, (row) -> row.getString(1), shared.sequence(),
						shared.batchId());
				assertThat(continuity).as("what 0.1.0 gets when it follows a replica").isEqualTo("INTACT");
			}
		}
	}

	private static Connection connectOnceCaughtUp(TestDatabase database, PostgresServer primary, PostgresServer standby)
			throws SQLException {
		standby.catchUpWith(primary);
		return DriverManager.getConnection(database.url(standby.port()), database.username(), "");
	}

}
