package dev.fastbus.compatibility;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.io.TempDir;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Upgrades a running release one instance at a time, and then rolls back.
 */
class RollingDeployTests {

	private static final String SQL_SURFACE = """
			SELECT table_name || '.' || column_name || ' ' || udt_name FROM information_schema.columns
			WHERE table_schema = 'fastbus_log'
			UNION ALL
			SELECT proname || '(' || pg_get_function_arguments(oid) || ') ' || coalesce(pg_get_function_result(oid), '')
			FROM pg_proc WHERE pronamespace = 'fastbus_log'::regnamespace""";

	private static final int EVICTIONS = 2;

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	private final String owner = this.database.createRole("secret");

	private final String runner = this.database.createRole("secret");

	@TempDir
	private Path spool;

	@ForEachRelease
	void releaseRunsBesideThisBuildAndAfterIt(Build release) throws Exception {
		this.database.execute("GRANT CREATE ON DATABASE " + this.database.name() + " TO " + this.owner);
		this.database
			.execute("CREATE TABLE ledger (id serial, entry text); GRANT ALL ON ledger, ledger_id_seq TO PUBLIC");
		try (ShopProcess old = start(release, this.owner)) {
			this.database.execute("GRANT USAGE ON SCHEMA fastbus_log TO " + this.runner);
			this.database
				.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA fastbus_log TO " + this.runner);
			old.run("before");
			List<String> releasedSql = this.database.queryStrings(SQL_SURFACE);

			try (ShopProcess upgraded = start(Build.CURRENT, this.owner, "--fastbus.retention.max-age=30d",
					"--fastbus.cache.enabled=true")) {
				assertThat(releasedSql).contains("message.payload bytea");
				assertThat(this.database.queryStrings(SQL_SURFACE)).containsAll(releasedSql);
				runSideBySide(old, upgraded);
				compareMeters(old, upgraded);
				ageTheLogByTwoDays();
				old.run("trim");
				assertThat(old.said("trimmed")).as("its default of one day gives way").containsExactly("0");
				old.close();
				upgraded.run("alone");
				assertThat(awaitLog(4)).isEqualTo(awaitLedger(4));
			}
		}
		try (ShopProcess rolledBack = start(release, this.runner)) {
			rolledBack.run("after");
			rolledBack.run("history");

			assertThat(rolledBack.said("stored")).isEqualTo(awaitLog(5)).isEqualTo(awaitLedger(5));
			assertThat(rolledBack.said("latest")).containsExactly("after bulk");
			assertThat(rolledBack.said("channel")).isNotEmpty().allMatch((channel) -> channel.startsWith("orders."));
			rolledBack.run("trim all");
			assertThat(rolledBack.said("trimmed"))
				.containsExactly(String.valueOf(5 * Shop.MESSAGES_PER_SEND + EVICTIONS));
		}
	}

	@ForEachRelease
	void releaseForwardsWhatThisBuildSpooled(Build release) throws Exception {
		this.database.execute("GRANT CREATE ON DATABASE " + this.database.name() + " TO " + this.owner);
		try (ShopProcess upgraded = start(Build.CURRENT, this.owner)) {
			this.database.execute("REVOKE INSERT ON fastbus_log.batch FROM " + this.owner);
			upgraded.run("spool");
			upgraded.kill();
		}
		assertThat(this.spool.resolve("slot-0/bus")).exists();
		assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.message")).isZero();
		this.database.execute("GRANT INSERT ON fastbus_log.batch TO " + this.owner);
		ShopProcess rolledBack = start(release, this.owner);
		try (rolledBack) {
			await().atMost(ShopProcess.TIMEOUT)
				.untilAsserted(() -> assertThat(
						this.database.queryStrings("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message"))
					.containsExactly("spooled"));
		}
	}

	private void runSideBySide(ShopProcess old, ShopProcess upgraded) throws IOException {
		old.run("from old");
		// No listener or history call of the release may see these.
		upgraded.run("evict");
		await().atMost(ShopProcess.TIMEOUT)
			.until(() -> this.database.queryLong("SELECT sequence FROM fastbus_log.head") == 2 * Shop.MESSAGES_PER_SEND
					+ EVICTIONS);
		upgraded.run("from new");
		upgraded.run("history");

		List<String> log = awaitLog(3);
		assertThat(upgraded.said("stored")).isEqualTo(log);
		await().atMost(ShopProcess.TIMEOUT).untilAsserted(() -> {
			assertThat(old.said("heard")).isEqualTo(log);
			assertThat(upgraded.said("heard")).isEqualTo(log.subList(Shop.MESSAGES_PER_SEND, log.size()));
		});
	}

	private static void compareMeters(ShopProcess old, ShopProcess upgraded) throws IOException {
		old.run("meters");
		upgraded.run("meters");

		assertThat(old.said("meter")).anyMatch((meter) -> meter.startsWith("fastbus.spool.size GAUGE bytes"));
		assertThat(upgraded.said("meter")).containsAll(old.said("meter"));
	}

	private void ageTheLogByTwoDays() {
		this.database.execute("UPDATE fastbus_log.batch SET created_at = created_at - interval '2 days'");
	}

	private List<String> awaitLog(int sends) {
		return awaitRows("SELECT convert_from(payload, 'UTF8') FROM fastbus_log.message ORDER BY sequence", sends);
	}

	private List<String> awaitLedger(int sends) {
		return awaitRows("SELECT entry FROM ledger ORDER BY id", sends);
	}

	private List<String> awaitRows(String query, int sends) {
		return await().atMost(ShopProcess.TIMEOUT)
			.until(() -> this.database.queryStrings(query), (rows) -> rows.size() == sends * Shop.MESSAGES_PER_SEND);
	}

	private ShopProcess start(Build build, String role, String... arguments) throws IOException {
		return new ShopProcess(build, this.database.url(), role, this.spool, arguments);
	}

}
