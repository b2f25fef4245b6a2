package dev.fastbus.postgres;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;

import dev.fastbus.Bus;
import dev.fastbus.BusSetting;
import dev.fastbus.FastbusException;
import dev.fastbus.InvalidSettingException;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.bus.BusBuilder;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

/**
 * A bus on PostgreSQL, with no framework.
 */
@Tag("storage")
class PlainJavaTests {

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	private final Set<Thread> threadsBefore = Thread.getAllStackTraces().keySet();

	@Test
	void documentedProgramSendsReceivesAndLeavesNothing() throws IOException {
		assertThatExceptionOfType(ClassNotFoundException.class)
			.isThrownBy(() -> Class.forName("org.springframework.core.SpringVersion"));
		String source = Files.readString(Path.of("src/test/java/dev/fastbus/postgres/Hello.java"));
		assertThat(Files.readString(Path.of("../docs/plain-java.md")))
			.contains(source.substring(source.indexOf("class Hello")));

		PrintStream console = System.out;
		ByteArrayOutputStream printed = new ByteArrayOutputStream();
		System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
		try {
			Hello.main(new String[] { this.database.url(), this.database.username(), this.database.password() });
		}
		finally {
			System.setOut(console);
		}

		assertThat(printed.toString(StandardCharsets.UTF_8)).containsOnlyOnce("greetings.en: Hello")
			.doesNotContain("Missed");
		assertNothingIsLeft();
	}

	@Test
	void closeSendsWhatIsQueuedAndMayBeRepeated() {
		Bus bus = BusBuilder.on(store().build()).set(BusSetting.BATCH_LINGER, Duration.ofSeconds(5)).start();
		Receipt receipt = bus.broadcaster().broadcast("orders", "o-1");

		bus.close();
		bus.close();

		assertThat(receipt.await(Duration.ZERO)).isInstanceOf(Outcome.Stored.class);
		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(() -> bus.broadcaster().broadcast("orders", "o-2"));
		assertNothingIsLeft();
	}

	@Test
	void startThatTheStoreFailsLeavesNothing() {
		assertThatExceptionOfType(DatabaseSetupException.class)
			.isThrownBy(BusBuilder.on(store().schemaMode(SchemaMode.VALIDATE).build())::start)
			.withMessageContaining("fastbus_log is missing");

		assertNothingIsLeft();
	}

	@Test
	void startThatFailsAfterConnectingLeavesNothing(@TempDir Path directory) throws IOException {
		Path file = Files.createFile(directory.resolve("no-directory"));

		assertThatExceptionOfType(FastbusException.class)
			.isThrownBy(BusBuilder.on(store().build()).set(BusSetting.SPOOL_DIRECTORY, file)::start)
			.withMessageContaining("no-directory");

		assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.floor")).isOne();
		assertNothingIsLeft();
	}

	@Test
	void badInputNamesTheSetting() {
		assertInvalid("datasource.url", () -> PostgresStore.at(null, "app", "secret"));
		assertInvalid("datasource.url", () -> PostgresStore.at("postgres://app:secret@localhost/shop", "app", null));
		assertInvalid("datasource.username", () -> PostgresStore.at(this.database.url(), null, "secret"));
		assertInvalid("datasource", () -> PostgresStore.at(null));
		assertInvalid("schema.name", () -> store().schema("a\"; b"));
		assertInvalid("schema.name", () -> store().schema(null));
		assertInvalid("schema.mode", () -> store().schemaMode(null));
		assertInvalid("startup.mode", () -> store().startupMode(null));
		assertInvalid("startup.timeout", () -> store().startupTimeout(Duration.ZERO));
		assertInvalid("listen", () -> store().listen(null));
	}

	private PostgresStore.Builder store() {
		return PostgresStore.at(this.database.url(), this.database.username(), this.database.password());
	}

	private static void assertInvalid(String setting, Runnable call) {
		assertThatExceptionOfType(InvalidSettingException.class).isThrownBy(call::run)
			.withMessageNotContaining("secret")
			.extracting(InvalidSettingException::setting)
			.isEqualTo(setting);
	}

	// The driver's cleaner is its own, shared by the JVM, and ends once it has been idle.
	private void assertNothingIsLeft() {
		await().pollInSameThread().untilAsserted(() -> {
			assertThat(Thread.getAllStackTraces().keySet()).filteredOn((thread) -> !this.threadsBefore.contains(thread))
				.map(Thread::getName)
				.allMatch((name) -> name.startsWith("PostgreSQL-JDBC-") || name.startsWith("junit-"));
			assertThat(
					this.database.queryLong("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
							+ "AND backend_type = 'client backend' AND pid <> pg_backend_pid()"))
				.isZero();
		});
	}

}
