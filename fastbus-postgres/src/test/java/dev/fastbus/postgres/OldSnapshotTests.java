package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.function.IntFunction;

import dev.fastbus.Position;
import dev.fastbus.metrics.BusMeters;
import dev.fastbus.retention.Retention;
import dev.fastbus.retention.RetentionSettings;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Progress;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.testbed.contract.Claimant;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

import static dev.fastbus.postgres.LinkFixtures.await;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * What happens while another transaction keeps every old row from being removed.
 */
@Tag("storage")
class OldSnapshotTests {

	private static final String MOVE = "SELECT * FROM fastbus_log.move_staged(9000, 8000, 999999, '{}', '{}')";

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	private Connection old;

	private Connection connection;

	@BeforeEach
	void holdSnapshot() throws SQLException {
		this.old = this.database.connect();
		this.connection = this.database.connect();
		execute(this.old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()");
	}

	@AfterEach
	void close() throws SQLException {
		this.old.close();
		this.connection.close();
		this.opened.close();
		this.database.close();
	}

	@Test
	void movePassesNoUnitThatWasMovedLongAgo() throws SQLException {
		pagesToMoveOne();
		long young = pagesToMoveOne();
		stageAndMove(8000);

		assertThat(pagesToMoveOne()).isLessThan(2 * young);
	}

	@Test
	void unitThatCommitsLongAfterLaterOnesIsStillMoved() throws SQLException {
		stageAndMove(600);
		execute(this.old, "SELECT fastbus_log.broadcast('a', 'slow')");
		for (int i = 0; i < 3; i++) {
			stageAndMove(600);
		}
		execute(this.old, "COMMIT");
		stageAndMove(600);

		assertThat(texts(this.log)).hasSize(3001).contains("slow");
	}

	@Test
	void unitsAreMovedAfterTheirIdsStartAgain() throws SQLException {
		stageAndMove(600);
		execute(this.connection, "ALTER TABLE fastbus_log.staged ALTER id RESTART");
		stageAndMove(1);
		assertThat(texts(this.log)).hasSize(601);

		stageAndMove(600);
		execute(this.connection, "SELECT setval('fastbus_log.staged_id_seq', 1), fastbus_log.broadcast('a', 'low')");
		new PostgresStaging(this.opened).purge(soon());
		execute(this.connection, MOVE);
		assertThat(texts(this.log)).endsWith("low");
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 2 })
	void savingAPositionPassesNoEarlierOne(int partitions) throws SQLException {
		PostgresDurableStore durable = new PostgresDurableStore(this.opened);
		IntFunction<Position> at = (sequence) -> Position.of(sequence, 1);
		durable.create("mailer", "**", at.apply(0), soon());
		durable.declare("mailer", partitions, soon());
		durable.repartition("mailer", soon());
		Claimant owner = new Claimant(durable, "mailer", Duration.ofMinutes(1));
		assertThat(owner.acquire()).isTrue();
		PostgresPositions positions = durable.positions();
		int saves = 1500;
		String fetched = "SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class WHERE relname LIKE 'durable%'";
		this.connection.setAutoCommit(false);

		long pages = 0;
		for (int i = 0; i < saves; i++) {
			boolean counted = i >= saves - 10;
			pages -= counted ? count(fetched) : 0;
			Advance advance = new Advance(owner.lease(), 0, at.apply(i), at.apply(i + 1));
			assertThat(positions.advance(this.connection, new Progress(List.of(advance), null))).isTrue();
			pages += counted ? count(fetched) : 0;
			this.connection.commit();
		}

		assertThat(pages).as("for ten saves").isBetween(10L, 100L);
		assertThat(owner.advance(0, at.apply(saves - 1), at.apply(saves + 1))).as("the place is no proof").isFalse();
	}

	@Test
	void metersAndTheLogNameWhoeverKeepsTrimmedSpace() throws SQLException {
		// Another test's transaction on a shared server could be older.
		try (PostgresServer server = PostgresServer.builder().start();
				TestDatabase alone = server.createDatabase();
				PostgresDatabase opened = TestLogs.open(alone);
				Connection report = alone.connect();
				LoggedLines lines = new LoggedLines()) {
			PostgresMessageLog log = new PostgresMessageLog(opened);
			MeterRegistry registry = new SimpleMeterRegistry();
			Duration often = Duration.ofMillis(20);
			Retention retention = new Retention(log, log, new PostgresDurableStore(opened),
					new RetentionSettings(new StoredLimits(null, 1000L, null), often, true, often),
					new BusMeters(registry, "default").backlogs(), InstantSource.system());
			execute(report, "SET application_name = 'report'; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
			String holder = "pid " + report.unwrap(PGConnection.class).getBackendPID() + " (postgres, report)";
			retention.start();
			try {
				await().until(() -> held(registry, "none") == 0);
				store(log, message("a", "x".repeat(5000)));
				await().until(() -> held(registry, holder) > 5000);
				assertThat(registry.get("fastbus.storage.retained").gauge().value()).isZero();
				assertThat(registry.get("fastbus.storage.disk").gauge().value()).isGreaterThan(5000);
				assertThat(lines.all()).doesNotContain(holder);

				alone.execute("UPDATE fastbus_log.floor SET total_size = total_size + 100e6");
				await().until(() -> lines.all().contains(holder + " holds an old snapshot"));

				execute(report, "COMMIT");
				await().until(() -> held(registry, "none") == 0);
			}
			finally {
				retention.stop();
			}
		}
	}

	private static double held(MeterRegistry registry, String holder) {
		Gauge gauge = registry.find("fastbus.storage.held").tag("holder", holder).gauge();
		return (gauge != null) ? gauge.value() : -1;
	}

	private long pagesToMoveOne() throws SQLException {
		execute(this.connection, "SELECT fastbus_log.broadcast('a', 'one')");
		return Pages.touchedBy(this.connection, MOVE);
	}

	private void stageAndMove(int units) throws SQLException {
		execute(this.connection, "INSERT INTO fastbus_log.staged (channels, ends, body) "
				+ "SELECT '{a}', '{1}', 'x' FROM generate_series(1, " + units + ")");
		execute(this.connection, MOVE);
	}

	private long count(String query) throws SQLException {
		try (Statement statement = this.connection.createStatement(); var row = statement.executeQuery(query)) {
			row.next();
			return row.getLong(1);
		}
	}

	private static void execute(Connection connection, String sql) throws SQLException {
		try (Statement statement = connection.createStatement()) {
			statement.execute(sql);
		}
	}

}
