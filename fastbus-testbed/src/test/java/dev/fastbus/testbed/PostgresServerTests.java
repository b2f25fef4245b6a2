package dev.fastbus.testbed;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

@Tag("storage")
class PostgresServerTests {

	@Test
	void commitsSurviveRestartAndCrash() {
		try (PostgresServer server = PostgresServer.builder().durable(true).setting("work_mem", "7MB").start()) {
			TestDatabase database = server.createDatabase();
			database.execute("CREATE TABLE t AS SELECT 1 AS n");
			server.restart();
			database.execute("INSERT INTO t VALUES (2)");
			server.crash();
			assertThatExceptionOfType(SQLException.class).isThrownBy(database::connect);
			server.start();

			assertThat(database.queryLong("SELECT sum(n) FROM t")).isEqualTo(3);
			assertThat(database.queryStrings("SHOW fsync")).containsExactly("on");
			assertThat(database.queryStrings("SHOW work_mem")).containsExactly("7MB");
			assertThat(server.log()).contains("automatic recovery");
		}
	}

	@Test
	void badSettingFailsWithTheServersWords() {
		assertThatIllegalStateException().isThrownBy(() -> PostgresServer.builder().setting("work_mem", "lots").start())
			.withMessageContaining("work_mem");
	}

	@Test
	void roleNeedsItsPassword() throws SQLException {
		try (TestDatabase database = PostgresServer.shared().createDatabase()) {
			String role = database.createRole("it's right");
			database.dataSource().getConnection(role, "it's right").close();

			assertThatExceptionOfType(SQLException.class)
				.isThrownBy(() -> database.dataSource().getConnection(role, "wrong"))
				.extracting(SQLException::getSQLState)
				.isEqualTo("28P01");
		}
	}

	@Test
	@Tag("failover")
	void promotedStandbyHasThePrimarysRowsAndAcceptsWrites() {
		assumeTrue(PostgresServer.shared().supportsStandby(), "Needs installed binaries");
		try (PostgresServer primary = PostgresServer.builder().start();
				FaultProxy proxy = FaultProxy.start(primary.port());
				PostgresServer standby = primary.createStandby(proxy.port())) {
			TestDatabase database = primary.createDatabase();
			database.execute("CREATE TABLE t AS SELECT 1 AS n");
			TestDatabase copy = database.on(standby);
			await().ignoreExceptions().until(() -> copy.queryLong("SELECT count(*) FROM t") == 1);
			primary.crash();
			standby.promote();
			copy.execute("INSERT INTO t VALUES (2)");

			assertThat(copy.queryLong("SELECT sum(n) FROM t")).isEqualTo(3);
		}
	}

	@Test
	@Tag("failover")
	void pausedStandbyShowsOldRowsUntilItResumes() {
		assumeTrue(PostgresServer.shared().supportsStandby(), "Needs installed binaries");
		try (PostgresServer primary = PostgresServer.builder().start();
				PostgresServer standby = primary.createStandby()) {
			TestDatabase database = primary.createDatabase();
			database.execute("CREATE TABLE t AS SELECT 1 AS n");
			standby.catchUpWith(primary);
			standby.pauseReplay();
			database.execute("INSERT INTO t VALUES (2)");
			assertThat(database.on(standby).queryLong("SELECT sum(n) FROM t")).isEqualTo(1);

			standby.resumeReplay();
			standby.catchUpWith(primary);

			assertThat(database.on(standby).queryLong("SELECT sum(n) FROM t")).isEqualTo(3);
		}
	}

	@Test
	void pgBouncerSharesOneServerConnectionBetweenClients() throws SQLException {
		assumeTrue(PgBouncer.isInstalled(), "Needs pgbouncer");
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				PgBouncer bouncer = PgBouncer.start(PostgresServer.shared(), 1);
				Connection first = database.dataSource(bouncer.port()).getConnection();
				Connection second = database.dataSource(bouncer.port()).getConnection()) {
			first.createStatement().execute("CREATE TABLE t AS SELECT pg_backend_pid() AS pid");
			second.createStatement().execute("INSERT INTO t SELECT pg_backend_pid()");

			assertThat(database.queryLong("SELECT count(DISTINCT pid) FROM t")).isEqualTo(1);
		}
	}

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void serverEndsWithItsJvm(boolean killed) throws IOException {
		Process jvm = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
				"-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"), Owner.class.getName())
			.start();
		try {
			int port = Integer.parseInt(jvm.inputReader().readLine());
			assertThat(Loopback.isListening(port)).isTrue();
			if (killed) {
				jvm.toHandle().destroyForcibly();
			}
			else {
				jvm.toHandle().destroy();
			}

			await().until(() -> !Loopback.isListening(port) && !jvm.isAlive());
		}
		finally {
			jvm.destroyForcibly();
		}
	}

	static class Owner {

		public static void main(String[] args) throws IOException {
			System.out.println(PostgresServer.shared().port());
			System.in.read();
		}

	}

}
