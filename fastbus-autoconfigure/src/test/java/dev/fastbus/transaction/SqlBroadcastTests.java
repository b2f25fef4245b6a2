package dev.fastbus.transaction;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Random;

import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.catchThrowable;

@Tag("storage")
class SqlBroadcastTests extends TransactionTestCase {

	@BeforeAll
	void start() {
		this.app = TestInstance.on(this.database).with("fastbus.poll-interval=20ms").start();
	}

	@Test
	void textAndBytesAreStoredThoughNobodySubscribes() {
		this.database.execute("SELECT fastbus_log.broadcast('" + this.channel + "', 'héllo \\x00');"
				+ "SELECT fastbus_log.broadcast('" + this.channel + "', '');" + "SELECT fastbus_log.broadcast('"
				+ this.channel + "', '\\x6869'::bytea)");

		eventually(() -> assertThat(inLog()).containsExactly("héllo \\x00", "", "hi"));
		assertThat(rows("fastbus_log.staged_receipt")).isZero();
	}

	@Test
	void triggerBroadcastsOnlyWhatCommits() {
		List<String> received = receive(StartPosition.now());
		this.database.execute("""
				CREATE TABLE orders (id integer);
				CREATE FUNCTION announce_order() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN
				    PERFORM fastbus_log.broadcast('%s', to_jsonb(NEW)::text);
				    RETURN NULL;
				END $$;
				CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce_order();
				""".formatted(this.channel));

		this.database.execute("BEGIN; INSERT INTO orders VALUES (1); ROLLBACK");
		this.database.execute("INSERT INTO orders VALUES (2), (3)");

		eventually(() -> assertThat(received).containsExactly("{\"id\": 2}", "{\"id\": 3}"));
	}

	@Test
	void channelsAreJudgedAsInJava() throws SQLException {
		List<String> parts = List.of("a", "é", "😀", ".", ".", "*", "**", " ", "%", "\n", "\u001f", "\u007f", "\u009f",
				"\u00a0", "😀".repeat(127), "b".repeat(254));
		Random random = new Random(4);
		int valid = 0;
		try (Connection connection = this.database.connect()) {
			connection.setAutoCommit(false);
			for (int i = 0; i < 500; i++) {
				String name = String.join("",
						random.ints(random.nextInt(4), 0, parts.size()).mapToObj(parts::get).toList());
				boolean validInJava = catchThrowable(() -> ChannelPattern.requireChannel(name)) == null;
				Throwable refusal = catchThrowable(() -> broadcast(connection, name, new byte[0]));
				assertThat((refusal != null) ? ((SQLException) refusal).getSQLState() : "valid").as(name)
					.isEqualTo(validInJava ? "valid" : "22023");
				valid += validInJava ? 1 : 0;
				connection.rollback();
			}
		}
		assertThat(valid).isBetween(50, 450);
	}

	@Test
	void nullsAndOversizedPayloadsAreRefused() throws SQLException {
		int limit = 4 * 1024 * 1024;
		try (Connection connection = this.database.connect()) {
			assertRefused("The channel must not be null", connection, null, new byte[0]);
			assertRefused("The payload must not be null", connection, this.channel, null);
			assertRefused("has 4194305 bytes", connection, this.channel, new byte[limit + 1]);
			broadcast(connection, this.channel, new byte[limit]);
		}

		eventually(() -> assertThat(rows("fastbus_log.message WHERE length(payload) = " + limit)).isOne());
	}

	@Test
	void senderNeedsOnlyUsageAndExecute() throws SQLException {
		String role = this.database.createRole("secret");
		this.database.execute("GRANT USAGE ON SCHEMA fastbus_log TO " + role);
		try (Connection connection = DriverManager.getConnection(this.database.url(), role, "secret");
				Statement statement = connection.createStatement()) {
			String call = "SELECT fastbus_log.broadcast('" + this.channel + "', 'granted')";
			assertThatExceptionOfType(SQLException.class).isThrownBy(() -> statement.execute(call))
				.withMessageContaining("permission denied for function broadcast");

			this.database.execute("GRANT EXECUTE ON FUNCTION fastbus_log.broadcast(text, text) TO " + role);
			statement.execute(call);
		}

		eventually(() -> assertThat(inLog()).containsExactly("granted"));
	}

	@Test
	void emptySweepDoesNotNeedTheLogsLock() throws SQLException {
		try (Connection lock = lockLog()) {
			assertThat(this.app.bus()
				.store()
				.staging()
				.orElseThrow()
				.move(10, 10, List.of(), Deadline.after(TIMEOUT))
				.more()).isFalse();
		}
	}

	@Test
	void manyRefusedMessagesAreKeptUntilPurged() {
		List<String> received = receive(StartPosition.now());
		this.database.execute("ALTER TABLE fastbus_log.batch ADD CONSTRAINT no_poison "
				+ "CHECK (position('poison' IN body) = 0) NOT VALID");

		this.database.execute("SELECT fastbus_log.broadcast('" + this.channel + "', "
				+ "CASE WHEN i % 2 = 0 THEN 'fine' ELSE 'poison' END) FROM generate_series(1, 60) i");

		eventually(() -> assertThat(inLog()).hasSize(30).containsOnly("fine"));
		eventually(() -> assertThat(received).contains("DISCARDED_BY_SENDER"));
		assertThat(rows("fastbus_log.refused_message")).isEqualTo(30);
		this.database.execute("UPDATE fastbus_log.refused_message SET refused_at = now() - interval '31 days' "
				+ "WHERE id % 3 = 0; INSERT INTO fastbus_log.staged_receipt (id, token, created_at) "
				+ "VALUES (-1, 0, now() - interval '25 hours'), (-2, 0, now())");
		this.app.bus().store().staging().orElseThrow().purge(Deadline.after(TIMEOUT));
		assertThat(rows("fastbus_log.refused_message")).isEqualTo(20);
		assertThat(this.database.queryStrings("DELETE FROM fastbus_log.staged_receipt RETURNING id"))
			.containsExactly("-2");
	}

	private static void assertRefused(String message, Connection connection, String channel, byte[] payload) {
		assertThatExceptionOfType(SQLException.class).isThrownBy(() -> broadcast(connection, channel, payload))
			.withMessageContaining(message);
	}

	private static void broadcast(Connection connection, String channel, byte[] payload) throws SQLException {
		try (PreparedStatement call = connection.prepareStatement("SELECT fastbus_log.broadcast(?, ?::bytea)")) {
			call.setString(1, channel);
			call.setBytes(2, payload);
			call.execute();
		}
	}

}
