package dev.fastbus.mysql;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.BusSetting;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DeadLetterStore.Cause;
import dev.fastbus.store.DeadLetterStore.Copy;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.testbed.MySqlServer;
import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Opens the rows that each release stored, on the tables that its migrations made.
 */
@RequiresMySql
class FixtureTests {

	private static final UUID WRITER = new UUID(7, 8);

	private static final Duration FOR_EVER = Duration.ofDays(365_000);

	@Test
	void whatTheFirstReleaseStoredOpensWhole() throws IOException {
		MySqlTestDatabase database = MySqlServer.shared().createDatabase();
		Flyway.configure()
			.dataSource(database.url(), "root", "")
			.table("fastbus_log_schema_history")
			.locations(MySqlSetup.LOCATION)
			.placeholders(Map.of("prefix", "fastbus_log"))
			.target("4")
			.load()
			.migrate();
		database.execute(Files.readAllLines(Path.of("src/test/resources/schema/0.2.0.sql"))
			.stream()
			.filter((line) -> !line.startsWith("--"))
			.toArray(String[]::new));

		try (MySqlStore store = TestStores.start(database.url())) {
			MessageLog log = store.log();
			store.jdbcStaging().move(10, 1000, List.of(), soon());
			List<StoredBatch> all = batches(log);
			List<LogMessage> first = all.get(0).messages();

			assertThat(log.range(soon()).floor().sequence()).isOne();
			assertThat(texts(all)).containsExactly("plain", "rich", "expired", "internal", "staged");
			assertThat(first).extracting(LogMessage::channel).containsExactly("a", "заказы.東京", "a", ".own");
			assertThat(first).extracting(LogMessage::isExpired).containsExactly(false, false, true, false);
			assertThat(first.get(1)).returns(Map.of("h", "é"), LogMessage::headers).returns(7L, LogMessage::origin);
			assertThat(all.get(1).notice()).isEqualTo(new LossNotice(Set.of("a", "b")));
			assertThat(all.get(2).messages().get(0).origin()).isEqualTo(-9);
			assertThat(log.fence(WRITER, 0, true, soon()))
				.isEqualTo(new Fence(2, new AppendResult.Stored(5, 5, all.get(1).end())));
			assertThat(log.append(new Append(UUID.randomUUID(), 0, 1, 1, List.of(message("a", "")), null,
					List.of(new Append.Key("k", 0, FOR_EVER)), List.of()), soon()))
				.isEqualTo(new AppendResult.Repeated(Map.of("k", all.get(0).positionOf(3))));
			assertThat(store.history()
				.latest(new LogHistory.Query(ChannelPattern.ALL, all.get(1).end(), 10, 10_000), soon())
				.entries()).extracting(LogHistory.Entry::position).containsExactly(all.get(0).positionOf(3));
			assertThat(store.trimmer().storedLimits(soon()))
				.isEqualTo(new StoredLimits(BusSetting.ANY_AGE, 1L << 30, true));
			assertThat(store.durable().find("mailer", soon()).partitions())
				.extracting((partition) -> partition.position().sequence())
				.containsExactly(3L, 1L);
			Copy copy = store.durable().deadLetters().find("mailer", all.get(0).positionOf(3), soon()).copy();
			assertThat(copy.message()).usingRecursiveComparison().ignoringFields("expiresAt").isEqualTo(first.get(1));
			assertThat(copy.cause()).isEqualTo(new Cause("Boom", "Boom: é"));
		}
	}

}
