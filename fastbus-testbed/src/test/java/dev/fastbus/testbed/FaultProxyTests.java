package dev.fastbus.testbed;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

class FaultProxyTests {

	private static final String MARKER = "INSERT INTO t";

	private final TestDatabase database = PostgresServer.shared().createDatabase();

	private final FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());

	private Connection connection;

	@BeforeEach
	void connectThroughProxy() throws SQLException {
		this.database.execute("CREATE TABLE t (id serial, n int, payload bytea)");
		this.connection = connect();
	}

	@AfterEach
	void close() throws SQLException {
		this.proxy.close();
		this.connection.close();
		this.database.close();
	}

	@Test
	void cutBeforeStopsAStatementThatWasPreparedEarlier() throws SQLException {
		for (int i = 0; i < 10; i++) {
			insert(this.connection, 1, 0);
		}
		Fault fault = this.proxy.cutBefore(MARKER);
		this.connection.createStatement().execute("SELECT 1");
		assertThat(fault.hasHappened()).isFalse();

		assertInsertLosesItsLink(2, 0);

		fault.await();
		assertThat(stored()).hasSize(10).containsOnly("1");
	}

	@Test
	void cutAfterCommitStoresALargeStatementAndDropsTheReply() {
		Fault fault = this.proxy.cutAfterCommit(MARKER);

		assertInsertLosesItsLink(1, 8 << 20);

		fault.await();
		assertThat(this.database.queryLong("SELECT length(payload) FROM t")).isEqualTo(8 << 20);
		assertThat(this.proxy.openConnections()).isZero();
	}

	@Test
	void cutAfterCommitCanHitAnExplicitCommit() throws SQLException {
		this.connection.setAutoCommit(false);
		Fault fault = this.proxy.cutAfterCommit("COMMIT");
		insert(this.connection, 1, 0);

		assertThatExceptionOfType(SQLException.class).isThrownBy(this.connection::commit);

		fault.await();
		assertThat(stored()).containsExactly("1");
	}

	@Test
	void requestSilencedBeforeItsSyncHoldsItsLocksUntilTheRestArrives() throws SQLException {
		Fault fault = this.proxy.silencePartway(MARKER, Partway.beforeLast('S'));
		this.connection.setNetworkTimeout(Runnable::run, 100);

		assertInsertLosesItsLink(1, 0);

		fault.await();
		await().until(() -> this.database
			.queryLong("SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass AND database = "
					+ "(SELECT oid FROM pg_database WHERE datname = current_database())") == 1);
		assertThat(stored()).isEmpty();
		this.proxy.restore();
		await().until(() -> stored().equals(List.of("1")));
	}

	@Test
	void requestCutBeforeItsSyncRunsAndIsRolledBack() {
		Fault fault = this.proxy.cutPartway(MARKER, Partway.beforeLast('S'));

		assertInsertLosesItsLink(1, 0);

		fault.await();
		await().until(() -> this.database.queryLong("SELECT is_called::int FROM t_id_seq") == 1);
		assertThat(stored()).isEmpty();
	}

	@Test
	void heldStatementArrivesAfterALaterOne() throws SQLException {
		Held held = this.proxy.holdNext(MARKER);
		assertInsertLosesItsLink(1, 0);
		this.proxy.cutAll();
		try (Connection second = connect()) {
			insert(second, 2, 0);
		}

		held.release();

		assertThat(stored()).containsExactly("2", "1");
	}

	@Test
	void refusalLastsUntilRestored() throws SQLException {
		this.proxy.refuse();
		assertInsertLosesItsLink(1, 0);
		assertThatExceptionOfType(SQLException.class).isThrownBy(this::connect)
			.extracting(SQLException::getSQLState)
			.isEqualTo("08001");

		this.proxy.restore();

		connect().close();
	}

	@Test
	void statementSentIntoSilenceArrivesOnceRestored() throws SQLException {
		this.connection.setNetworkTimeout(Runnable::run, 100);
		this.proxy.silenceExisting();
		assertInsertLosesItsLink(1, 0);
		connect().close();
		assertThat(stored()).isEmpty();

		this.proxy.restore();

		await().until(() -> stored().size() == 1 && this.proxy.openConnections() == 0);
	}

	@Test
	void silenceBlocksALargeWritePastTheReadTimeout() throws SQLException {
		this.connection.setNetworkTimeout(Runnable::run, 50);
		this.proxy.silence();
		CompletableFuture<Void> write = CompletableFuture.runAsync(() -> assertInsertLosesItsLink(1, 16 << 20));
		assertThatExceptionOfType(TimeoutException.class).isThrownBy(() -> write.get(500, TimeUnit.MILLISECONDS));

		this.proxy.cutAll();

		assertThat(write).succeedsWithin(Duration.ofSeconds(10));
	}

	@Test
	void delaySlowsEachRequest() throws SQLException {
		this.proxy.delay(Duration.ofMillis(100));
		long start = System.nanoTime();

		insert(this.connection, 1, 0);

		assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(Duration.ofMillis(100));
	}

	@Test
	void retargetMovesOnlyNewConnections() throws SQLException {
		try (FaultProxy other = FaultProxy.start(PostgresServer.shared().port())) {
			this.proxy.retarget(other.port());
			try (Connection moved = connect()) {
				insert(moved, 1, 0);
				insert(this.connection, 2, 0);

				assertThat(other.openConnections()).isEqualTo(1);
			}
		}
	}

	@Test
	void connectionThatWaitedInASilenceGoesToTheNewTarget() throws Exception {
		try (FaultProxy other = FaultProxy.start(PostgresServer.shared().port())) {
			this.proxy.silence();
			FutureTask<Connection> waiting = new FutureTask<>(this::connect);
			new Thread(waiting).start();
			await().until(() -> this.proxy.openConnections() == 2);

			this.proxy.retarget(other.port());
			this.proxy.restore();

			try (Connection moved = waiting.get()) {
				insert(moved, 1, 0);
				assertThat(other.openConnections()).isEqualTo(1);
			}
		}
	}

	private Connection connect() throws SQLException {
		return this.database.dataSource(this.proxy.port()).getConnection();
	}

	private List<String> stored() {
		return this.database.queryStrings("SELECT n FROM t ORDER BY id");
	}

	private void assertInsertLosesItsLink(int n, int size) {
		assertThatExceptionOfType(SQLException.class).isThrownBy(() -> insert(this.connection, n, size))
			.extracting(SQLException::getSQLState)
			.isEqualTo("08006");
	}

	private static void insert(Connection connection, int n, int size) throws SQLException {
		try (PreparedStatement insert = connection.prepareStatement(MARKER + " (n, payload) VALUES (?, ?)")) {
			insert.setInt(1, n);
			insert.setBytes(2, new byte[size]);
			insert.execute();
		}
	}

}
