package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

import dev.fastbus.Position;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.Connector;
import dev.fastbus.jdbc.Link;
import dev.fastbus.jdbc.StoreSettings;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.ClaimRequest;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Member;
import dev.fastbus.store.DurableStore.Progress;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.MemberStore.Profile;
import dev.fastbus.store.MemberStore.Renewal;
import dev.fastbus.store.MemberStore.Report;
import dev.fastbus.store.Read;
import dev.fastbus.store.Staging;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Deadline;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Held;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import dev.fastbus.testbed.contract.LogFixtures;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

@RequiresMySql
@ParameterizedClass
@ValueSource(strings = { "mariadb", "mysql" })
class MySqlFaultTests {

	private static final Duration HOUR = Duration.ofHours(1);

	private final UUID writer = UUID.randomUUID();

	private final MySqlTestDatabase database = TestStores.emptyLog();

	private final FaultProxy proxy = FaultProxy.startForMySql(this.database.server().port());

	@Parameter
	String driver;

	private MySqlStore store;

	@BeforeEach
	void start() {
		this.store = TestStores.start(url());
	}

	@AfterEach
	void stop() {
		this.store.close();
		this.proxy.close();
	}

	@Test
	void batchWhoseReplyIsLostIsStoredOnce() {
		this.proxy.cutAfterCommit("_append");

		assertThat(failure(() -> append("once", soon())).kind()).isEqualTo(Kind.UNANSWERED);

		assertThat(texts(this.store.log())).containsExactly("once");
		assertThat(append("once", soon())).isInstanceOf(AppendResult.Stored.class);
		assertThat(texts(this.store.log())).containsExactly("once");
	}

	@Test
	void batchThatArrivesAfterItsFenceIsShutOut() {
		Held late = this.proxy.holdNext("_append");
		failure(() -> append("late", soon()));

		assertThat(this.store.log().fence(this.writer, 0, false, soon()).lastStored()).isNull();
		late.release();

		assertThat(texts(this.store.log())).isEmpty();
	}

	@Test
	void writeToASilentServerEndsAtItsDeadline() {
		append("opens the connection", soon());
		this.proxy.silence();
		Append large = batch(this.writer, 0, 2, message("a", new byte[6 << 20]));

		assertThat(failure(() -> this.store.log().append(large, Deadline.after(Duration.ofMillis(300)))))
			.hasMessageContaining("timed out");
	}

	@Test
	void socketIsCapturedSoThatAWriteOverTlsCanBeEndedToo() {
		Link<Session> link = new Connector<>(
				MySqlSources.driver(this::url, () -> StoreSettings.login("root", null), ConnectionSource.Pool.NONE),
				new MySqlDialect("fastbus_log"))
			.open(soon());
		link.close();

		assertThat(link.isTappable()).isTrue();
	}

	@Test
	void batchTravelsAsBytesAndNotAsText() {
		String executions = "SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'";
		append("opens the connection", soon());
		long before = this.database.query(executions, (row) -> row.getLong(2)).get(0);

		LogFixtures.store(this.store.log(), message("a", "1"));

		assertThat(this.database.query(executions, (row) -> row.getLong(2))).containsExactly(before + 1);
	}

	@Test
	void batchBeyondThePacketLimitIsRefusedByNameAndIsNoOutage() {
		int half = (int) this.database.queryLong("SELECT @@max_allowed_packet DIV 2");

		LogException failure = failure(() -> LogFixtures.store(this.store.log(), message("a", new byte[half])));

		assertThat(failure.kind()).isEqualTo(Kind.CONTENT);
		assertThat(failure).hasMessageContaining("max_allowed_packet");
		LogFixtures.store(this.store.log(), message("a", new byte[half - 2048]));
		assertThat(batches(this.store.log()).get(0).messages().get(0).payload()).hasSize(half - 2048);
	}

	@Test
	void refusedMessageIsNeverQuotedAndAStagedOneLeavesANotice() throws SQLException {
		this.database.execute("CREATE TRIGGER picky BEFORE INSERT ON fastbus_log_batch FOR EACH ROW "
				+ "IF LOCATE('secret', NEW.body) THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no secret here'; END IF");
		try (Connection caller = connect()) {
			LogException failure = failure(() -> append("secret", soon()));
			Staging.Ref unit = stage(caller, "secret");
			stage(caller, "fine");

			assertThat(failure.kind()).isEqualTo(Kind.CONTENT);
			assertThat(failure.getMessage() + failure.getCause()).doesNotContain("secret");
			assertThat(move().refused()).isOne();
			assertThat(this.store.jdbcStaging().results(List.of(unit), soon()).get(unit))
				.isInstanceOf(Staging.MoveResult.Refused.class);
			assertThat(batches(this.store.log())).extracting(StoredBatch::notice)
				.containsExactly(new LossNotice(Set.of("a")), null);
			assertThat(this.database.queryLong("SELECT COUNT(*) FROM fastbus_log_refused_message")).isOne();
		}
		finally {
			this.database.execute("DROP TRIGGER picky");
		}
	}

	@Test
	void openTransactionThatStagedHoldsUpNobodyAndKeepsItsInsertId() throws SQLException {
		try (Connection caller = connect(); Statement statement = caller.createStatement()) {
			caller.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
			caller.setAutoCommit(false);
			statement.execute("DO LAST_INSERT_ID(4711)");
			stage(caller, "staged");

			append("direct", soon());
			assertThat(move().more()).isFalse();
			caller.commit();
			move();

			assertThat(texts(this.store.log())).containsExactly("direct", "staged");
			ResultSet id = statement.executeQuery("SELECT LAST_INSERT_ID()");
			id.next();
			assertThat(id.getLong(1)).isEqualTo(4711);
		}
	}

	@Test
	void ownerThatFreezesBeforeItsCommitLosesItsSessionAndItsPartition() throws SQLException {
		DurableStore durable = this.store.durable();
		Position start = Position.of(1, 1);
		durable.create("mailer", "**", start, soon());
		Member successor = new Member(UUID.randomUUID(), "successor", Instant.now(), HOUR);
		Lease patient = claim(UUID.randomUUID(), HOUR);
		try (Connection frozen = connect()) {
			frozen.setAutoCommit(false);
			assertThat(advance(frozen, patient, start)).isTrue();
			durable.renew(successor, Map.of("mailer", true), soon());
			assertThat(claim(successor.id(), HOUR)).as("within the lease").isNull();
			frozen.rollback();

			Lease brief = new Lease("mailer", patient.token(), Duration.ofMillis(1));
			assertThat(this.store.jdbcPositions()
				.canAdvance(frozen, new Progress(List.of(new Advance(brief, 0, start, start)), null))).isTrue();
			frozen.commit();
			await().until(() -> this.database.queryLong(
					"SELECT held_until < TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) FROM fastbus_log_partition") == 1);
			durable.renew(successor, Map.of("mailer", true), soon());
			// As a save leaves it while the clock is a day ahead.
			this.database.execute("UPDATE fastbus_log_partition SET held_until = held_until + 86400e6");
			assertThat(advance(frozen, brief, start)).as("a session that committed is left alone").isTrue();

			await().until(() -> {
				durable.renew(successor, Map.of("mailer", true), soon());
				return claim(successor.id(), HOUR) != null;
			});
			assertThatExceptionOfType(SQLException.class).isThrownBy(frozen::commit);
		}
		assertThat(durable.find("mailer", soon()).position()).isEqualTo(start);
	}

	@Test
	void pageThatLacksABatchIsRefused() {
		Position start = this.store.log().range(soon()).head();
		Stream.of("1", "2", "3").forEach((text) -> LogFixtures.store(this.store.log(), message("a", text)));
		this.database.execute("DELETE FROM fastbus_log_batch WHERE last_sequence = 2");

		assertThat(failure(() -> this.store.log()
			.read(new Read(start, Long.MAX_VALUE, ChannelPattern.EVERYTHING, 1 << 20, true), soon())))
			.hasMessageContaining("no entry 2");
	}

	@Test
	void slowRenewalDoesNotTakeNewerOnesForLapsed() throws SQLException {
		Report slow = report();
		this.store.members().renew(slow, soon());
		try (Connection holder = connect(); Statement statement = holder.createStatement()) {
			holder.setAutoCommit(false);
			statement.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
			statement.execute("SELECT id FROM fastbus_log_member FOR UPDATE");
			CompletableFuture<Renewal> renewal = CompletableFuture
				.supplyAsync(() -> this.store.members().renew(slow, soon()));
			await().until(() -> this.database.queryLong("SELECT count(*) FROM information_schema.processlist "
					+ "WHERE info LIKE 'INSERT INTO fastbus_log_member%' AND time >= 2") > 0);
			this.store.members().renew(report(), soon());
			holder.commit();

			assertThat(renewal.join().lapsed()).isEmpty();
		}
	}

	private static Report report() {
		return new Report(new Profile(UUID.randomUUID(), "shop", "1", "host", Instant.now()), HOUR, null, null);
	}

	@Test
	void demotedPrimaryIsNeitherReadNorWrittenEvenByAnAdministrator() {
		append("before", soon());
		this.store.log().range(soon());
		this.database.execute("SET GLOBAL read_only = ON");
		try {
			assertThat(failure(() -> append("after", soon()))).hasMessageContaining("read-only")
				.returns(Kind.TRANSIENT, LogException::kind);
			assertThat(failure(() -> this.store.log().range(soon()))).hasMessageContaining("read-only");
		}
		finally {
			this.database.execute("SET GLOBAL read_only = OFF");
		}
		assertThat(texts(this.store.log())).containsExactly("before");
	}

	@Test
	void hostThatIsAwayIsPassedOver() {
		this.proxy.refuse();
		String hosts = "127.0.0.1:" + this.proxy.port() + ",127.0.0.1:" + this.database.server().port();
		try (MySqlStore other = TestStores
			.start("jdbc:" + this.driver + ":replication://" + hosts + "/" + this.database.name())) {
			assertThat(LogFixtures.store(other.log(), message("a", "1")).sequence()).isOne();
		}
	}

	private Lease claim(UUID member, Duration duration) {
		Lease lease = new Lease("mailer", UUID.randomUUID(), duration);
		UUID seen = this.store.durable().find("mailer", soon()).partitions().get(0).token();
		return this.store.durable().claim(new ClaimRequest(lease, member, "**", Map.of(0, seen), 2), soon()).isEmpty()
				? null : lease;
	}

	private boolean advance(Connection connection, Lease lease, Position from) throws SQLException {
		return this.store.jdbcPositions()
			.advance(connection, new Progress(List.of(new Advance(lease, 0, from, Position.of(2, 2))), null));
	}

	private String url() {
		return this.database.url(this.driver, this.proxy.port()) + "?useSSL=false";
	}

	private Connection connect() throws SQLException {
		return DriverManager.getConnection(url(), "root", "");
	}

	private AppendResult append(String text, Deadline deadline) {
		return this.store.log().append(batch(this.writer, 0, 1, message("a", text)), deadline);
	}

	private Staging.Ref stage(Connection caller, String text) {
		return this.store.jdbcStaging()
			.stage(MySqlCallerConnection.of(caller), List.of(message("a", text)), null, HOUR);
	}

	private Staging.Step move() {
		return this.store.jdbcStaging().move(100, 1 << 20, List.of(), soon());
	}

	private static LogException failure(Runnable call) {
		return assertThatExceptionOfType(LogException.class).isThrownBy(call::run).actual();
	}

}
