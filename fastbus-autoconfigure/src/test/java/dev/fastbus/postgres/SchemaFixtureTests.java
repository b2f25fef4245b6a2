package dev.fastbus.postgres;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.BroadcastHistory;
import dev.fastbus.DurableListeners;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.MessageLog;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.output.ValidateResult;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Each fixture is a schema as a release left it. Every later release must still open it.
 */
@Tag("storage")
class SchemaFixtureTests {

	private final TestDatabase database = PostgresServer.shared().createDatabase();

	static List<Path> fixtures() throws IOException {
		try (Stream<Path> files = Files.list(SchemaFixtureWriter.DIRECTORY)) {
			return files.sorted().toList();
		}
	}

	static Stream<Path> fixturesWithWork() throws IOException {
		return fixtures().stream().filter((fixture) -> !fixture.endsWith("0.1.0.sql"));
	}

	@AfterEach
	void dropDatabase() {
		this.database.close();
	}

	@ParameterizedTest
	@MethodSource("fixtures")
	void releasedMigrationsAreUnchanged(Path fixture) throws IOException {
		this.database.execute(Files.readString(fixture));

		ValidateResult result = validate();
		assertThat(result.validationSuccessful)
			.as("Add a migration instead of editing a released one. %s", result.getAllErrorMessages())
			.isTrue();

		this.database.execute("UPDATE fastbus_log.fastbus_schema_history SET checksum = ~checksum WHERE version = '1'");
		assertThat(validate().validationSuccessful).as("valid after an edit").isFalse();
	}

	@ParameterizedTest
	@MethodSource("fixtures")
	void everythingStoredReadsBack(Path fixture) throws IOException {
		this.database.execute(Files.readString(fixture));

		try (TestInstance instance = TestInstance.on(this.database).with("fastbus.retention.automatic=false").start()) {
			Heard billing = new Heard();
			instance.bean(DurableListeners.class).subscribe("billing", "orders.*", StartPosition.now(), billing);
			await().atMost(TestInstance.TIMEOUT).until(() -> billing.events.contains("8 orders.staged"));
			assertThat(billing.events).containsExactly("7 orders.shipped", "8 orders.staged");

			checkLog(instance.bean(BroadcastHistory.class));
			checkWriters(instance.bus().store().log());
			checkKeysAndNewWrites(instance);
		}
	}

	@ParameterizedTest
	@MethodSource("fixturesWithWork")
	void storedWorkGoesOn(Path fixture) throws IOException {
		this.database.execute(Files.readString(fixture));

		WorkFixture.check(this.database);
	}

	@ParameterizedTest
	@MethodSource("fixtures")
	void upgradeTakesNoLockThatAWriterWouldWaitFor(Path fixture) throws IOException, SQLException {
		this.database.execute(Files.readString(fixture));
		List<String> tables = this.database.queryStrings("SELECT 'fastbus_log.' || tablename FROM pg_tables "
				+ "WHERE schemaname = 'fastbus_log' AND tablename <> 'fastbus_schema_history' AND tablename NOT LIKE 'durable%'");

		try (Connection writer = this.database.connect(); Statement statement = writer.createStatement()) {
			writer.setAutoCommit(false);
			statement.execute("LOCK " + String.join(", ", tables) + ", fastbus_log.head IN ROW EXCLUSIVE MODE");
			statement.execute("SELECT fastbus_log.lock_log(1000)");

			TestLogs.open(this.database).close();
		}

		assertThat(this.database.queryStrings(
				"SELECT script FROM fastbus_log.fastbus_schema_history " + "WHERE success AND version IS NOT NULL"))
			.containsExactlyInAnyOrder(
					new File("../fastbus-postgres/src/main/resources/" + Migrations.LOCATION).list());
	}

	@Test
	void upgradeWaitsForAListenersTransactionWithoutHoldingUpLeases() throws Exception {
		this.database.execute(Files.readString(SchemaFixtureWriter.DIRECTORY.resolve("0.1.0.sql")));
		CompletableFuture<Void> upgrade;
		try (Connection listener = this.database.connect(); Statement statement = listener.createStatement()) {
			listener.setAutoCommit(false);
			statement.execute("LOCK fastbus_log.durable_listener IN ROW EXCLUSIVE MODE");
			upgrade = CompletableFuture.runAsync(() -> TestLogs.open(this.database).close());
			await().pollInterval(Duration.ofMillis(10))
				.until(() -> this.database.queryLong(
						"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'") > 0);

			this.database.execute("BEGIN; SET LOCAL lock_timeout = '10s'; "
					+ "LOCK fastbus_log.durable_listener, fastbus_log.durable_lease IN ROW EXCLUSIVE MODE; COMMIT");

			assertThat(upgrade).isNotDone();
		}
		assertThat(upgrade).succeedsWithin(TestInstance.TIMEOUT);
	}

	@ParameterizedTest
	@MethodSource("fixtures")
	void upgradeKeepsGrantsAndExtendsThemToWhatItAdds(Path fixture) throws IOException {
		String app = this.database.createRole("secret");
		String stranger = this.database.createRole("secret");
		this.database.execute("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
		this.database.execute(Files.readString(fixture));
		this.database.execute("""
				GRANT USAGE ON SCHEMA fastbus_log TO %1$s;
				GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA fastbus_log TO %1$s;
				GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA fastbus_log TO %1$s""".formatted(app));
		List<String> before = usableBy(app, true);

		TestLogs.open(this.database).close();

		assertThat(usableBy(app, true)).containsAll(before);
		assertThat(usableBy(app, false)).noneMatch((use) -> use.startsWith("EXECUTE") || use.startsWith("SELECT"));
		assertThat(usableBy(stranger, true)).isEmpty();
		try (PostgresDatabase opened = TestLogs.open(TestLogs.source(this.database.url(), app, "secret"),
				PostgresSettings.DEFAULTS)) {
			assertThat(new PostgresMessageLog(opened).append(batch(UUID.randomUUID(), 0, 1, message("a", "")), soon()))
				.isInstanceOf(AppendResult.Stored.class);
		}
	}

	private List<String> usableBy(String role, boolean usable) {
		return this.database.queryStrings(
				"""
						SELECT 'EXECUTE ' || oid::regprocedure FROM pg_proc
						WHERE pronamespace = 'fastbus_log'::regnamespace AND has_function_privilege('%1$s', oid, 'EXECUTE') = %2$s
						UNION ALL
						SELECT verb || ' ' || relname FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) verb
						WHERE relnamespace = 'fastbus_log'::regnamespace AND relkind IN ('r', 'v')
						    AND has_table_privilege('%1$s', oid, verb) = %2$s"""
					.formatted(role, usable));
	}

	private void checkLog(BroadcastHistory history) {
		Heard all = new Heard();
		history.replay("**", StartPosition.after(Position.of(0, 0))).run(all);

		assertThat(all.events).containsExactly("EXPIRED 2", "3 orders.placed", "4 заказы.новые",
				"DISCARDED_BY_SENDER 6", "7 orders.shipped", "8 orders.staged");
		assertThat(all.messages).extracting(ReceivedMessage::bytes)
			.containsExactly("placed".getBytes(), SchemaFixtureWriter.BINARY, "shipped".getBytes(),
					"staged".getBytes());
		assertThat(all.messages).extracting(ReceivedMessage::headers)
			.containsExactly(Map.of(), SchemaFixtureWriter.HEADERS, Map.of(), Map.of());
		assertThat(history.latest("orders.placed").orElseThrow().text()).isEqualTo("placed");
		assertThat(this.database.queryStrings("SELECT sequence::text FROM fastbus_log.message ORDER BY sequence"))
			.containsExactly("3", "4", "5", "7", "8");
	}

	// A spool that outlives an upgrade relies on these answers.
	private static void checkWriters(MessageLog log) {
		assertThat(log.append(batch(SchemaFixtureWriter.TRIMMED_WRITER, 1, 1, message("again", "")), soon()))
			.isInstanceOfSatisfying(AppendResult.Stored.class,
					(stored) -> assertThat(stored.first().sequence()).isOne());
		assertThat(log.append(batch(SchemaFixtureWriter.WRITER, 0, 5, message("again", "")), soon()))
			.isInstanceOfSatisfying(AppendResult.Stored.class,
					(stored) -> assertThat(stored.first().sequence()).isEqualTo(7));
		assertThat(log.append(batch(SchemaFixtureWriter.FENCED_WRITER, 0, 1, message("late", "")), soon()))
			.isEqualTo(new AppendResult.Fenced(1));
	}

	private static void checkKeysAndNewWrites(TestInstance instance) {
		OutgoingMessage message = OutgoingMessage.of("orders.placed", "again");

		assertThat(sequenceOf(instance, message.withIdempotencyKey("order-17"))).isEqualTo(3);
		assertThat(sequenceOf(instance, message)).isEqualTo(9);
	}

	private static long sequenceOf(TestInstance instance, OutgoingMessage message) {
		return ((Outcome.Stored) instance.broadcaster().broadcast(message).await(TestInstance.TIMEOUT)).sequence();
	}

	private ValidateResult validate() {
		return Flyway.configure()
			.dataSource(this.database.dataSource())
			.schemas("fastbus_log")
			.table("fastbus_schema_history")
			.locations("classpath:" + Migrations.LOCATION)
			.placeholders(Map.of("schema", "fastbus_log"))
			.ignoreMigrationPatterns("*:pending")
			.load()
			.validateWithResult();
	}

	private static final class Heard implements BroadcastHandler {

		final List<String> events = new CopyOnWriteArrayList<>();

		final List<ReceivedMessage> messages = new CopyOnWriteArrayList<>();

		@Override
		public void onMessage(ReceivedMessage message) {
			this.messages.add(message);
			this.events.add(message.sequence() + " " + message.channel());
		}

		@Override
		public void onGap(Gap gap) {
			this.events.add(gap.reason() + " " + gap.position().sequence());
		}

	}

}
