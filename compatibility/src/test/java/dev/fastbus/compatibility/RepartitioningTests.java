package dev.fastbus.compatibility;

import java.io.IOException;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;

import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Changes a durable listener's partitions in rolling deploys, under load, from a release
 * and back to it.
 */
@Tag("slow")
class RepartitioningTests {

	private static final int KEYS = 200;

	@AutoClose
	private final TestDatabase database = PostgresServer.shared().createDatabase();

	private final String role = this.database.createRole("secret");

	@TempDir
	private Path spool;

	private int sent;

	@ForEachRelease
	void eachEffectHappensOnceAndInKeyOrder(Build release) throws Exception {
		this.database.execute("GRANT CREATE ON DATABASE " + this.database.name() + " TO " + this.role);
		this.database
			.execute("CREATE TABLE tally (id serial, number integer); GRANT ALL ON tally, tally_id_seq TO PUBLIC");
		// It runs throughout, as the last instance of a slow deploy would.
		try (ShopProcess old = start(release, "tally")) {
			sendUntil(() -> tallied() > 0);
			try (ShopProcess eight = start(Build.CURRENT, "tally 8")) {
				sendUntilOwned(8, 1);
				try (ShopProcess three = start(Build.CURRENT, "tally 3")) {
					sendUntilOwned(3, 2);
					eight.kill();
					sendUntilOwned(3, 1);
					try (ShopProcess one = start(Build.CURRENT, "tally 1")) {
						sendUntil(() -> count(
								"SELECT count(*) FROM fastbus_log.listener_partition WHERE name = 'tally'") == 1);
						three.close();
						one.close();
					}
				}
			}
			send();
			await().atMost(ShopProcess.TIMEOUT).until(() -> count("SELECT max(number) FROM tally") == this.sent - 1);
			old.close();
		}

		assertThat(tallied()).isEqualTo(this.sent);
		assertThat(
				count("""
						SELECT count(*) FROM (
						    SELECT number, lag(number, 1, number % 200 - 200) OVER (PARTITION BY number % 200 ORDER BY id) AS before
						    FROM tally) steps
						WHERE number <> before + 200"""))
			.as("effects that don't follow their key's last")
			.isZero();
	}

	private ShopProcess start(Build build, String command) throws IOException {
		ShopProcess shop = new ShopProcess(build, this.database.url(), this.role, this.spool,
				"--fastbus.durable.lease=2s", "--fastbus.poll-interval=50ms");
		send();
		shop.run(command);
		return shop;
	}

	private void sendUntilOwned(int partitions, int owners) {
		sendUntil(() -> count(
				"SELECT count(*) FROM (SELECT FROM fastbus_log.listener_partition WHERE name = 'tally' AND owned "
						+ "HAVING count(*) = " + partitions + " AND count(DISTINCT owner) = " + owners
						+ ") matching") == 1);
		int before = this.sent;
		sendUntil(() -> tallied() > before);
	}

	private void sendUntil(BooleanSupplier condition) {
		await().atMost(ShopProcess.TIMEOUT).pollInSameThread().until(() -> {
			send();
			return condition.getAsBoolean();
		});
	}

	// The channel is the key, since 0.1.0 knows no other.
	private void send() {
		this.database
			.execute("SELECT fastbus_log.broadcast('tally.k' || n %% %d, n::text) FROM generate_series(%d, %d) n"
				.formatted(KEYS, this.sent, this.sent + 29));
		this.sent += 30;
	}

	private long tallied() {
		return count("SELECT count(*) FROM tally");
	}

	private long count(String query) {
		return this.database.queryLong(query);
	}

}
