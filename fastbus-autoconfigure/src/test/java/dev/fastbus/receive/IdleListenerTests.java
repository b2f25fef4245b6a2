package dev.fastbus.receive;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Reads what an idle instance asks of PostgreSQL from the server's log. It goes by rounds
 * of the lease thread, so that nothing depends on speed.
 */
class IdleListenerTests {

	private static final int ROUNDS = 5;

	// One each to write and read live; two each to read, replay, keep leases and tidy.
	private static final int MOST_CONNECTIONS = 10;

	private static final String RENEWAL = "renew_listeners";

	private static final Pattern CALL = Pattern.compile("(?:statement|execute [^:]+): .*?\"fastbus_log\"\\.(\\w+)");

	@RegisterExtension
	final Instances bus = new Instances();

	@Test
	@Tag("slow")
	void idleInstanceCostsTheSameWithOnePartitionAndWith256() {
		PostgresServer server = this.bus.closing(PostgresServer.builder().setting("log_statement", "all").start());

		Cost one = idleCost(server, 1);

		assertThat(one.calls()).containsOnly(RENEWAL);
		assertThat(one.connectionsInUse()).isOne();
		assertThat(idleCost(server, 256)).isEqualTo(one);
	}

	private Cost idleCost(PostgresServer server, int partitions) {
		this.bus.on(server);
		// Polls, pings and membership would blur the count, and are once for an instance.
		try (TestInstance instance = this.bus.start("fastbus.poll-interval=1h", "fastbus.listen=never",
				"fastbus.cluster.lease=1h", "fastbus.durable.lease=900ms")) {
			Instances.catchUp(new Work().on(instance, partitions));
			eventually()
				.until(() -> Work.describe(instance).partitions().stream().allMatch((each) -> each.owner() != null));
			nextRounds(server);
			String start = this.bus.database().queryStrings("SELECT now()").get(0);
			List<String> calls = nextRounds(server);
			// Pools keep what they opened, which depends on how calls overlapped earlier.
			assertThat(connections("true")).isLessThanOrEqualTo(MOST_CONNECTIONS);
			return new Cost(calls, connections("query LIKE '%fastbus_log\".%' AND query_start > '" + start + "'"));
		}
	}

	private long connections(String condition) {
		return this.bus.database()
			.queryLong("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
					+ "AND application_name LIKE 'fastbus%' AND " + condition);
	}

	private static List<String> nextRounds(PostgresServer server) {
		int start = server.log().length();
		List<String> calls = eventually().pollInterval(Duration.ofMillis(100))
			.until(() -> CALL.matcher(server.log().substring(start)).results().map((call) -> call.group(1)).toList(),
					(logged) -> Collections.frequency(logged, RENEWAL) > ROUNDS);
		int[] renewals = IntStream.range(0, calls.size()).filter((i) -> calls.get(i).equals(RENEWAL)).toArray();
		return calls.subList(renewals[0], renewals[ROUNDS]);
	}

	private record Cost(List<String> calls, long connectionsInUse) {
	}

}
