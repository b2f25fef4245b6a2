package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;

import org.springframework.util.FileSystemUtils;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * A spool's messages reach the bus that they were sent to, and no other.
 */
class SharedDirectoryTests extends SpoolTestCase {

	private static final String OTHER_SCHEMA = "fastbus.schema.name=other";

	private static final String BACKGROUND = "fastbus.startup.mode=background";

	@Test
	void runningBusInAnotherDatabaseLeavesAStoppedOnesMessagesAlone() {
		try (TestDatabase other = TestLogs.migrated(PostgresServer.shared())) {
			start("spring.datasource.url=" + other.url());
			TestInstance neighbour = this.instance;
			leaveBehind(texts(100));
			eventually(() -> assertThat(neighbour.bus().spool().spoolStatus().refusedSlots()).hasSize(1));
			start();
			flush();
			assertThat(stored()).isEqualTo(texts(100));
			assertThat(other.queryLong("SELECT sequence FROM fastbus_log.head")).isZero();
			eventually(() -> assertThat(neighbour.bus().spool().spoolStatus().refusedSlots()).isEmpty());
			stop(neighbour);
		}
	}

	@Test
	void processThatNeverReachedItsDatabaseIsKnownByItsAddress() {
		cutOff();
		leaveBehind(texts(3), BACKGROUND);
		start(OTHER_SCHEMA).broadcast("orders", "own");
		flush();
		assertThat(this.database.queryLong("SELECT sequence FROM other.head")).isOne();
		assertThat(gauge("refused.slots")).isOne();
		start();
		flush();
		assertThat(stored()).isEqualTo(texts(3));
	}

	@Test
	void sameBusAtAnotherUrlGetsItsMessages() {
		leaveBehind(texts(3));
		start("spring.datasource.url=" + this.database.url(), BACKGROUND);
		eventually(() -> assertThat(this.instance.count("messages.stored")).isEqualTo(3));
		assertThat(stored()).isEqualTo(texts(3));
	}

	@Test
	void restartInAnOutageKeepsOldMessagesAheadOfNewOnes() {
		leaveBehind(List.of("old"));
		cutOff();
		start(BACKGROUND).broadcast("orders", "new");
		assertThat(this.instance.count("messages.recovered")).isOne();
		eventually(() -> assertThat(gauge("oldest.age")).isPositive());
		this.proxy.restore();
		flush();
		assertThat(stored()).containsExactly("old", "new");
	}

	@Test
	void recreatedBusGetsTheOldOnesMessagesOnlyWhenAnOperatorSaysSo() throws IOException {
		leaveBehind(List.of("old"));
		this.database.execute("DROP SCHEMA fastbus_log CASCADE");
		cutOff();
		start(BACKGROUND).broadcast("orders", "new");
		this.proxy.restore();
		flush();
		assertThat(stored()).containsExactly("new");
		eventually(() -> assertThat(status().refusedSlots()).hasSize(1));
		Path slot = status().refusedSlots().keySet().iterator().next();
		String line = status().refusedSlots().get(slot).replaceFirst(".*'(id=[^']*)'.*", "$1");
		Files.writeString(slot.resolve("bus"), Files.readString(slot.resolve("bus")).replaceFirst("id=.*", line));
		eventually(() -> assertThat(stored()).containsExactly("new", "old"));
		eventually(() -> assertThat(gauge("refused.slots")).isZero());
	}

	@Test
	void memoryStoreTakesNoDatabasesMessages() {
		leaveBehind(texts(3));
		start("fastbus.store=memory");
		assertThat(this.instance.count("messages.recovered")).isZero();
		assertThat(gauge("refused.slots")).isOne();
	}

	@Test
	void spoolThatNamesNoBusIsForwardedEvenBesideAnotherBussStaleLabel() throws IOException {
		leaveBehind(texts(1), OTHER_SCHEMA);
		// What release 0.1.0 leaves, once it has drained the slot and then used it.
		FileSystemUtils.deleteRecursively(TestSpools.segments(this.directory).get(0).getParent());
		FileSystemUtils.copyRecursively(Path.of("src/test/resources/spool/version-1"), this.directory);
		start();
		flush();
		assertThat(stored()).containsExactly("plain", "last");
	}

}
