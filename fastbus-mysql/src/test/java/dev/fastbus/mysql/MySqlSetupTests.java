package dev.fastbus.mysql;

import java.io.File;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import dev.fastbus.testbed.contract.LogFixtures;
import org.assertj.core.api.AbstractThrowableAssert;
import org.flywaydb.core.api.MigrationVersion;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

@RequiresMySql
class MySqlSetupTests {

	private static final String TO_RUN = "SELECT, INSERT, UPDATE, DELETE, EXECUTE";

	private final MySqlServer server = MySqlServer.shared();

	@Test
	void knownVersionsAndTablesAreThoseOfTheScripts() {
		assertThat(new File("src/main/resources/" + MySqlSetup.LOCATION).list())
			.extracting((name) -> MigrationVersion.fromVersion(name.substring(1, name.indexOf("__"))))
			.containsExactlyInAnyOrderElementsOf(MySqlSetup.VERSIONS);
		assertThat(TestStores.emptyLog().queryStrings("SHOW TABLES"))
			.map((name) -> name.substring("fastbus_log_".length()))
			.filteredOn((name) -> !name.equals("schema_history"))
			.containsExactlyInAnyOrderElementsOf(MySqlSetup.TABLES);
	}

	@Test
	void instancesWithTheLeastPrivilegesMigrateTogetherBesideTheApplicationsTables() {
		MySqlTestDatabase database = this.server.createDatabase();
		database.execute("CREATE TABLE orders (id INT)");
		String user = database.createUser(TO_RUN + ", CREATE, INDEX, CREATE ROUTINE, ALTER ROUTINE");
		String longest = "x".repeat(40);

		List<MySqlStore> stores = Stream.of(database.url(), database.url("mysql", this.server.port()), database.url())
			.map((url) -> CompletableFuture.supplyAsync(
					() -> TestStores.start(MySqlStore.at(url, user, null).schema(longest)),
					(task) -> new Thread(task).start()))
			.toList()
			.stream()
			.map(CompletableFuture::join)
			.toList();

		stores.forEach((store) -> LogFixtures.store(store.log(), message("a", "1")));
		assertThat(texts(stores.get(0).log())).hasSize(3);
		assertThat(database.queryLong("SELECT @@log_bin = 1")).isOne();
		stores.forEach(MySqlStore::close);
	}

	@Test
	void migrationThatEndedHalfwayIsRunAgainAndKeepsTheLog() {
		MySqlTestDatabase database = TestStores.emptyLog();
		try (MySqlStore store = TestStores.start(database.url())) {
			LogFixtures.store(store.log(), message("a", "kept"));
		}
		database.execute("DROP PROCEDURE fastbus_log_range",
				"DELETE FROM fastbus_log_schema_history WHERE version > '1'",
				"UPDATE fastbus_log_schema_history SET success = FALSE WHERE version = '1'");

		refusal(at(database).schemaMode(SchemaMode.VALIDATE)).hasMessageContaining("needs version");
		refusal(at(database).schemaMode(SchemaMode.NONE)).hasMessageContaining("--routines");
		try (MySqlStore store = TestStores.start(database.url())) {
			assertThat(texts(store.log())).containsExactly("kept");
		}
	}

	@Test
	void applicationsTableIsNeverTakenOver() {
		MySqlTestDatabase database = this.server.createDatabase();
		database.execute("CREATE TABLE shop_member (id INT)");

		refusal(at(database).schema("shop")).hasMessageContaining("shop_member exists");
		assertThat(database.queryStrings("SHOW TABLES")).containsExactly("shop_member");
	}

	@Test
	void missingPrivilegeIsNamedAtStartUp() {
		MySqlTestDatabase database = TestStores.emptyLog();

		TestStores.start(MySqlStore.at(database.url(), database.createUser(TO_RUN), null)).close();
		refusal(MySqlStore.at(database.url(), database.createUser("SELECT, INSERT, UPDATE, EXECUTE"), null))
			.hasMessageContaining("DELETE command denied");
		refusal(MySqlStore.at(database.url(), database.createUser(TO_RUN), null).schema("other"))
			.hasMessageContaining("CREATE ROUTINE");
	}

	@Test
	void wrongAddressOrLoginIsNotWaitedFor() {
		String url = this.server.admin().url();

		refusal(MySqlStore.at(url.replace("/mysql", "/"), "root", null).startupMode(StartupMode.WAIT))
			.hasMessageContaining("names no database");
		refusal(MySqlStore.at(url + "_not", "root", null).startupMode(StartupMode.WAIT))
			.hasMessageContaining("Unknown database")
			.hasMessageNotContaining("wait longer");
		refusal(MySqlStore.at(url + "?allowPublicKeyRetrieval=true", "root", "wrong"))
			.hasMessageContaining("Access denied")
			.hasMessageNotContaining("is running");
		refusal(MySqlStore.at("jdbc:otherdb://host/?password=secret", "root", null))
			.hasMessageContaining("jdbc:otherdb")
			.hasMessageNotContaining("secret");
		assertThatExceptionOfType(InvalidSettingException.class)
			.isThrownBy(() -> MySqlStore.at(url, "root", null).schema("x".repeat(41)));
	}

	@Test
	void binaryLogOfStatementsIsRefused() {
		MySqlTestDatabase database = TestStores.emptyLog();
		String format = database.queryStrings("SELECT @@global.binlog_format").get(0);
		database.execute("SET GLOBAL binlog_format = 'STATEMENT'");
		try {
			refusal(at(database)).hasMessageContaining("ROW or MIXED");
		}
		finally {
			database.execute("SET GLOBAL binlog_format = '" + format + "'");
		}
	}

	@ParameterizedTest
	@CsvSource({ "mariadb, mysql, mariadb-java-client", "mysql, mariadb, mysql-connector-j" })
	void oneDriverIsEnoughAndAMissingOneIsNamed(String missing, String present, String artifact) throws Exception {
		MySqlTestDatabase database = TestStores.emptyLog();
		List<URL> classPath = new ArrayList<>();
		for (String entry : System.getProperty("surefire.test.class.path", System.getProperty("java.class.path"))
			.split(File.pathSeparator)) {
			if (!entry.contains(artifact)) {
				classPath.add(Path.of(entry).toUri().toURL());
			}
		}
		// Left open, since the driver keeps a thread that loads classes.
		ClassLoader application = new URLClassLoader(classPath.toArray(URL[]::new),
				ClassLoader.getPlatformClassLoader());
		Class.forName(present.equals("mysql") ? "com.mysql.cj.jdbc.Driver" : "org.mariadb.jdbc.Driver", true,
				application);
		Method start = application.loadClass(TestStores.class.getName()).getDeclaredMethod("start", String.class);
		start.setAccessible(true);

		((AutoCloseable) start.invoke(null, database.url(present, this.server.port()))).close();
		assertThatThrownBy(() -> start.invoke(null, database.url(missing, this.server.port()))).cause()
			.hasMessageContaining(artifact);
	}

	@Test
	@Tag("slow")
	void oldServerIsRefused() {
		assumeTrue(this.server.isMariaDb(), "only MariaDB can be told which version to report");
		try (MySqlServer old = MySqlServer.start(false, "--version=10.6.21-MariaDB")) {
			refusal(at(old.createDatabase())).hasMessageContaining("needs MariaDB 10.11 or later, but found 10.6.21");
		}
	}

	@Test
	@Tag("slow")
	void galeraIsRefused() {
		Path galera = Path.of("/usr/lib/galera/libgalera_smm.so");
		assumeTrue(this.server.isMariaDb() && Files.exists(galera), "this needs MariaDB and the package galera-4");
		try (MySqlServer node = MySqlServer.start(false, "--binlog-format=ROW", "--wsrep-on=ON",
				"--wsrep-provider=" + galera, "--wsrep-cluster-address=gcomm://", "--wsrep-node-address=127.0.0.1",
				"--wsrep-provider-options=gcache.size=4M;gmcast.listen_addr=tcp://127.0.0.1:0")) {
			refusal(at(node.admin())).hasMessageContaining("Galera");
		}
	}

	@Test
	@Tag("slow")
	void groupWithSeveralPrimariesIsRefused() {
		assumeTrue(!this.server.isMariaDb(), "only MySQL has group replication");
		try (MySqlServer node = MySqlServer.start(false, "--plugin-load-add=group_replication.so",
				"--loose-group-replication-start-on-boot=OFF",
				"--loose-group-replication-group-name=" + UUID.randomUUID(),
				"--loose-group-replication-single-primary-mode=OFF")) {
			MySqlTestDatabase database = node.createDatabase();

			refusal(at(database)).hasMessageContaining("several primaries");
			database.execute("SET GLOBAL group_replication_single_primary_mode = ON");
			TestStores.start(at(database)).close();
		}
	}

	@Test
	@Tag("slow")
	void readOnlyHostIsPassedOverAndAPromotedOneIsFound() {
		MySqlTestDatabase database = TestStores.emptyLog();
		assumeTrue(this.server.isMariaDb(), "the testbed replicates only MariaDB");
		try (MySqlServer replica = this.server.createReplica(this.server.port());
				MySqlStore store = TestStores
					.start(database.url().replace("//", "//127.0.0.1:" + replica.port() + ","))) {
			LogFixtures.store(store.log(), message("a", "old primary"));
			replica.admin()
				.execute("START SLAVE",
						"DO MASTER_GTID_WAIT('" + database.queryStrings("SELECT @@gtid_binlog_pos").get(0) + "')",
						"STOP SLAVE", "SET GLOBAL read_only = OFF");
			database.execute("SET GLOBAL read_only = ON");

			await().ignoreException(LogException.class)
				.until(() -> LogFixtures.store(store.log(), message("a", "new primary")) != null);

			assertThat(texts(store.log())).containsExactly("old primary", "new primary");
		}
		finally {
			database.execute("SET GLOBAL read_only = OFF");
		}
	}

	private static MySqlStore.Builder at(MySqlTestDatabase database) {
		return MySqlStore.at(database.url(), "root", null);
	}

	private static AbstractThrowableAssert<?, ?> refusal(MySqlStore.Builder builder) {
		return assertThatThrownBy(() -> TestStores.start(builder).close()).isInstanceOf(DatabaseSetupException.class);
	}

}
