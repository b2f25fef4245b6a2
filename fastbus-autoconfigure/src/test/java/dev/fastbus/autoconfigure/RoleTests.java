package dev.fastbus.autoconfigure;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import org.springframework.jdbc.datasource.SimpleDriverDataSource;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

class RoleTests {

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	private final String login = this.database.createRole("secret");

	private final String owner = this.database.createRole("unused");

	@BeforeEach
	void letTheLoginBecomeTheOwner() {
		this.database.execute("ALTER ROLE " + this.login + " NOINHERIT; GRANT " + this.owner + " TO " + this.login);
	}

	@Test
	void roleOfThePoolsInitSqlOwnsTheSchemaAndNothingElseOfItApplies() {
		allowToCreate(this.owner);

		try (TestInstance instance = withInitSql("SET ROLE " + this.owner + "; SET default_transaction_read_only = on")
			.start()) {
			assertStores(instance);
		}
		try (TestInstance instance = withInitSql("SET ROLE " + this.owner).start()) {
			Receipt receipt = instance.bean(TransactionTemplate.class)
				.execute((status) -> instance.broadcaster().withMode(DeliveryMode.SYNC).broadcast("a", "staged"));
			assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		}

		assertThat(owners()).containsExactly(this.owner);
	}

	@Test
	void initSqlOfAnotherKindOfPoolCountsToo() {
		allowToCreate(this.owner);
		allowToCreate(this.login);
		PoolWithInitSql.initSql = "SET ROLE " + this.owner;

		try (TestInstance instance = asLogin().with("spring.datasource.type=" + PoolWithInitSql.class.getName())
			.start()) {
			assertStores(instance);
		}

		assertThat(owners()).containsExactly(this.owner);
	}

	@Test
	void releasedSchemaThatTheLoginOwnsIsMigratedAndStaysItsOwn() throws IOException {
		allowToCreate(this.owner);
		allowToCreate(this.login);
		this.database.execute("SET ROLE " + this.login + ";" + released());

		try (TestInstance instance = withInitSql("SET ROLE " + this.owner).start()) {
			assertStores(instance);
		}

		assertThat(owners()).containsExactly(this.login);
	}

	@Test
	void roleThatMayDoLessThanTheLoginIsNotTaken() {
		allowToCreate(this.login);

		try (TestInstance instance = withInitSql("SET ROLE " + this.owner).start()) {
			assertStores(instance);
		}

		assertThat(owners()).containsExactly(this.login);
	}

	@Test
	void withoutPublicExecuteStartUpNamesTheGrantAndTheDocumentedOnesSuffice() throws IOException {
		this.database.execute("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC");
		TestLogs.open(this.database).close();
		List<String> grants = Files.readAllLines(Path.of("../docs/database.md"))
			.stream()
			.filter((line) -> line.startsWith("GRANT "))
			.map((line) -> line.replace(" TO app", " TO " + this.login))
			.toList();
		grants.stream().filter((grant) -> !grant.contains("EXECUTE")).forEach(this.database::execute);
		assertThatException().isThrownBy(asLogin()::start).withStackTraceContaining("EXECUTE");

		this.database.execute("GRANT EXECUTE ON FUNCTION fastbus_log.range() TO " + this.login);
		assertThatException().isThrownBy(asLogin()::start).withStackTraceContaining("EXECUTE");

		grants.forEach(this.database::execute);
		try (TestInstance instance = asLogin().start()) {
			assertStores(instance);
		}
	}

	private static String released() throws IOException {
		return Files.readString(Path.of("src/test/resources/schema/0.1.0.sql"));
	}

	private void allowToCreate(String role) {
		this.database.execute("GRANT CREATE ON DATABASE " + this.database.name() + " TO " + role);
	}

	private TestInstance.Builder asLogin() {
		return TestInstance.on(this.database)
			.with("spring.datasource.username=" + this.login, "spring.datasource.password=secret");
	}

	private TestInstance.Builder withInitSql(String sql) {
		return asLogin().with("spring.datasource.hikari.connection-init-sql=" + sql);
	}

	private List<String> owners() {
		return this.database.queryStrings("""
				SELECT relowner::regrole::text FROM pg_class WHERE relnamespace = 'fastbus_log'::regnamespace
				UNION SELECT proowner::regrole::text FROM pg_proc WHERE pronamespace = 'fastbus_log'::regnamespace""");
	}

	private static void assertStores(TestInstance instance) {
		assertThat(instance.broadcaster().broadcast(OutgoingMessage.of("a", "one")).await(TIMEOUT))
			.isInstanceOf(Outcome.Stored.class);
	}

	/** Has the property that Commons DBCP has. */
	public static class PoolWithInitSql extends SimpleDriverDataSource {

		static String initSql;

		public List<String> getConnectionInitSqls() {
			return List.of(initSql);
		}

	}

}
