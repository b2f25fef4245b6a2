package dev.fastbus.postgres;

import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.UUID;

import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * Sweeps the sizes at which a row just fills a page.
 */
@Tag("storage")
class RowSizeTests {

	private static final TestDatabase database = PostgresServer.shared().createDatabase();

	private static final PostgresDatabase opened = TestLogs.open(database);

	@AfterAll
	static void close() {
		opened.close();
		database.close();
	}

	@Test
	void payloadThatJustFillsAPageIsStored() {
		PostgresMessageLog log = new PostgresMessageLog(opened);
		long head = store(log, message("c", "")).sequence();
		for (int size = 7975; size < 8000; size++) {
			byte[] payload = new byte[size];
			new Random(size).nextBytes(payload);
			assertThat(store(log, message("c", payload)).sequence()).isEqualTo(++head);
		}
	}

	@ParameterizedTest
	@ValueSource(strings = { "E'\\nc\\n', '{1}', ARRAY[n], filler", "E'\\nabcd\\n', '{1,1}', ARRAY[1, n], filler",
			"E'\\nc\\n', '{1}', ARRAY[n], filler, ARRAY['{\"k\":\"v\"}'], '{1000}'",
			"E'\\nc\\n', '{1}', '{0}', '', ARRAY['{\"k\":\"' || repeat('v', n) || '\"}']",
			"E'\\n' || repeat('c', n) || E'\\n', '{1}', '{1}', 'x', NULL, '{1000}'",
			"E'\\n', '{}', '{}', '', NULL, NULL, repeat('c', n)" })
	void batchOfEverySizeIsStored(String content) {
		assertThat(database.queryLong("SELECT count(*) FROM generate_series(7700, 8100) n, "
				+ "convert_to(repeat('x', n), 'UTF8') filler, fastbus_log.append(1000, gen_random_uuid(), 0, 1, 1, "
				+ content + ") a WHERE a.result = 'stored'"))
			.isEqualTo(401);
	}

	@Test
	void longestKeyFitsItsIndex() {
		int[] characters = new Random(1).ints(255, 0x10000, 0x1F000).toArray();
		String name = new String(characters, 0, characters.length);
		Append append = new Append(UUID.randomUUID(), 0, 1, 1, List.of(message(name, "")), null,
				List.of(new Append.Key(name, 0, Duration.ofHours(1))), List.of());
		assertThat(new PostgresMessageLog(opened).append(append, soon())).isInstanceOf(AppendResult.Stored.class);
	}

	@Test
	void batchThatTheServerWouldHangUpOnIsRefusedForItsContent() {
		List<LogMessage> payloadsJustFit = Collections.nCopies(10_000, message("c", new byte[100_000]));
		assertThatExceptionOfType(LogException.class).isThrownBy(() -> new EncodedBatch(payloadsJustFit))
			.matches((ex) -> ex.kind() == LogException.Kind.CONTENT);
	}

	@Test
	void stagedMessageOfEverySizeIsMoved() {
		database.execute("""
				DO $$ BEGIN
				    FOR n IN 7850 .. 8100 LOOP
				        PERFORM fastbus_log.broadcast('staged', repeat('x', n));
				        PERFORM fastbus_log.move_staged(1000, 1, 1, '{}', '{}');
				    END LOOP;
				END $$""");
		assertThat(database.queryLong("SELECT count(*) FROM fastbus_log.message WHERE channel = 'staged'"))
			.isEqualTo(251);
	}

}
