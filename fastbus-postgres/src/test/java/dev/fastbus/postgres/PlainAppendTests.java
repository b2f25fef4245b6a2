package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogException;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

/**
 * The log's rules for a writer that already has a batch in it, which is when
 * {@code append_plain} stores by itself.
 */
@Tag("storage")
class PlainAppendTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	private final UUID writer = UUID.randomUUID();

	private final AppendResult first = append(0, 1);

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void rowIsTheOneThatAppendWouldStoreWhoeverStoredTheLast() {
		this.database.execute("ALTER FUNCTION fastbus_log.append RENAME TO full_append");
		append(0, 2);
		this.database
			.execute("SELECT fastbus_log.full_append(1000, gen_random_uuid(), 0, 3, 3, E'\\na\\n', '{1}', '{1}', '3')");
		append(0, 4);
		assertThat(this.database.queryStrings("SELECT concat_ws(' ', first_sequence, last_sequence, first_ticket, "
				+ "last_ticket, size, total_size) FROM fastbus_log.batch ORDER BY last_sequence"))
			.containsExactly("1 1 1 1 172 172", "2 2 2 2 172 344", "3 3 3 3 172 516", "4 4 4 4 172 688");
		assertThat(this.database.queryLong("SELECT count(DISTINCT id) FROM fastbus_log.batch")).isEqualTo(4);
		assertThat(texts(this.log)).containsExactly("1", "2", "3", "4");
	}

	@Test
	void resentBatchIsStoredOnceWhoeverStoredTheLast() {
		assertThat(append(0, 1)).isEqualTo(this.first);
		AppendResult second = append(0, 2);
		store(this.log, message("a", "other"));
		assertThat(append(0, 2)).isEqualTo(second);
		assertThat(texts(this.log)).containsExactly("1", "2", "other");
	}

	@Test
	void fencedGenerationIsRefused() {
		this.log.fence(this.writer, 0, false, soon());
		assertThat(append(0, 2)).isEqualTo(new AppendResult.Fenced(1));
		append(1, 3);
		assertThat(texts(this.log)).containsExactly("1", "3");
	}

	@Test
	void timeNeverFallsAlongTheLog() {
		this.database.execute("UPDATE fastbus_log.batch SET created_at = now() + interval '50 seconds'");
		append(0, 2);
		assertThat(this.database.queryLong("SELECT count(DISTINCT created_at) FROM fastbus_log.batch")).isOne();
	}

	@Test
	void readersAreNotified() throws SQLException {
		try (Connection listening = this.database.connect(); Statement statement = listening.createStatement()) {
			statement.execute("LISTEN fastbus_log");
			append(0, 2);
			assertThat(listening.unwrap(PGConnection.class).getNotifications(30_000)).hasSize(1);
		}
	}

	@Test
	void busyLockGivesADefiniteError() throws SQLException {
		try (Connection holder = this.database.connect(); Statement statement = holder.createStatement()) {
			statement.execute("BEGIN; SELECT FROM fastbus_log.bus FOR UPDATE");
			assertThatIllegalStateException()
				.isThrownBy(() -> this.database.execute("SET statement_timeout = '30s'; SELECT " + call("2")))
				.withMessageContaining("lock timeout");
		}
	}

	@Test
	void missingLockIsRefused() {
		this.database.execute("DELETE FROM fastbus_log.bus");
		assertThatExceptionOfType(LogException.class).isThrownBy(() -> append(0, 2))
			.withMessageContaining("has been deleted");
	}

	@Test
	void snapshotOlderThanTheLockIsRefused() {
		assertThatIllegalStateException()
			.isThrownBy(() -> this.database.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT " + call("2")))
			.withMessageContaining("only at READ COMMITTED");
	}

	@Test
	void workStaysBoundedInALogThatWasTinyWhenThePlansWereMade() {
		this.database.execute("VACUUM ANALYZE fastbus_log.batch");
		String plan = this.opened.call(ConnectionPurpose.WRITE, soon(), (session) -> {
			session.command("SELECT count(" + call("i") + ") FROM generate_series(2, 5000) i");
			return session.queryRow("EXPLAIN (ANALYZE, BUFFERS, FORMAT YAML) SELECT " + call("5001"),
					(row) -> row.getString(1));
		});
		assertThat(Long.parseLong(plan.replaceFirst("(?s).*?Shared Hit Blocks: (\\d+).*", "$1"))).isLessThan(50);
	}

	private AppendResult append(long generation, long ticket) {
		return this.log.append(batch(this.writer, generation, ticket, message("a", Long.toString(ticket))), soon());
	}

	private String call(String ticket) {
		return "fastbus_log.append_plain(100, '%s', 0, %s, %2$s, E'\\na\\n', '{1}', '{1}', 'x')".formatted(this.writer,
				ticket);
	}

}
