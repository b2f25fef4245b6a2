package dev.fastbus.postgres;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.TestInstance;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.LossNotice;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Writes a release's fixture for {@link SchemaFixtureTests}. docs/development.md has the
 * command.
 */
@EnabledIfSystemProperty(named = SchemaFixtureWriter.RELEASE, matches = ".+")
class SchemaFixtureWriter {

	static final String RELEASE = "fastbus.test.fixture";

	static final Path DIRECTORY = Path.of("src/test/resources/schema");

	static final UUID TRIMMED_WRITER = new UUID(0, 1);

	static final UUID WRITER = new UUID(0, 2);

	static final UUID FENCED_WRITER = new UUID(0, 3);

	static final byte[] BINARY = { 0, -1, 10, 39, 92 };

	static final Map<String, String> HEADERS = Map.of("clé", "値 \"'\\");

	// So that the fixture reads the same whenever it is opened.
	private static final Duration CENTURY = Duration.ofDays(36_500);

	@Test
	void write() throws Exception {
		try (TestDatabase database = PostgresServer.shared().createDatabase()) {
			fill(database);
			Files.createDirectories(DIRECTORY);
			TestInstance running = WorkFixture.write(database);
			try (running) {
				Files.writeString(DIRECTORY.resolve(System.getProperty(RELEASE) + ".sql"), dump(database));
			}
		}
	}

	private static void fill(TestDatabase database) {
		try (PostgresDatabase opened = TestLogs.open(database)) {
			PostgresMessageLog log = new PostgresMessageLog(opened);
			log.append(batch(TRIMMED_WRITER, 0, 1, message("orders.old", "one"), message("orders.old", "two")), soon());
			log.fence(TRIMMED_WRITER, 0, true, soon());
			log.trim(Limits.through(2), soon());

			long now = System.currentTimeMillis();
			List<LogMessage> messages = List.of(message("orders.placed", "placed"),
					new LogMessage("заказы.новые", BINARY, HEADERS, now + CENTURY.toMillis()),
					new LogMessage("orders.expired", new byte[0], Map.of(), now + 1));
			Append keyed = new Append(WRITER, 0, 1, 3, messages, null, List.of(new Append.Key("order-17", 0, CENTURY)),
					List.of());
			Position placed = ((AppendResult.Stored) log.append(keyed, soon())).first();
			log.append(Append.of(WRITER, 0, 4, new LossNotice(Set.of("stock"))), soon());
			log.append(batch(WRITER, 0, 5, message("orders.shipped", "shipped")), soon());
			log.fence(FENCED_WRITER, 0, true, soon());
			new PostgresDurableStore(opened).create("billing", "orders.*", placed, soon());
		}
		database.execute("SELECT fastbus_log.broadcast('orders.staged', 'staged')");
	}

	private static String dump(TestDatabase database) throws Exception {
		String bin = System.getProperty("fastbus.postgres.bin", System.getenv("FASTBUS_POSTGRES_BIN"));
		assertThat(bin).as("FASTBUS_POSTGRES_BIN, which must have pg_dump").isNotNull();
		ProcessBuilder command = new ProcessBuilder(Path.of(bin, "pg_dump").toString(), "--host=127.0.0.1",
				"--port=" + PostgresServer.shared().port(), "--username=" + database.username(), "--encoding=UTF8",
				"--schema=fastbus_*", "--no-owner", "--no-toast-compression", "--column-inserts", database.name());
		command.environment().put("PGPASSWORD", database.password());
		Process process = command.start();
		String dump = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
		String errors = new String(process.getErrorStream().readAllBytes(), StandardCharsets.UTF_8);
		assertThat(process.waitFor()).as(errors).isZero();
		// Drops headings, psql's commands, and a setting that old servers lack.
		return "-- Written by SchemaFixtureWriter. Never edit it: every later release must open it.\n"
				+ dump.replaceAll("(?m)^(--|\\\\(un)?restrict |SET transaction_timeout ).*\n", "")
					.replaceAll("\n{3,}", "\n\n")
					.stripTrailing()
				+ "\n";
	}

}
