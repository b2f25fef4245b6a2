package dev.fastbus.postgres;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;

@Tag("storage")
class LiveReadTests {

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database);

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	@AfterEach
	void close() {
		this.opened.close();
		this.database.close();
	}

	@Test
	void oneSmallBatchNeedsNoGeneralRead() {
		Position first = store(this.log, message("a", "one"));
		long expiresAt = System.currentTimeMillis() + 3_600_000;
		store(this.log, new LogMessage("a", "two".getBytes(), Map.of(), expiresAt));
		this.database
			.execute("DROP FUNCTION fastbus_log.read_page(bigint, bigint, bigint, text, text, text[], text, bigint); "
					+ "UPDATE fastbus_log.batch SET created_at = created_at - interval '30 minutes'");
		Page page = read(first, ChannelPattern.EVERYTHING, true);
		assertThat(texts(page.batches())).containsExactly("two");
		assertThat(expiresAt - page.batches().get(0).messages().get(0).expiresAt()).isBetween(1_700_000L, 1_900_000L);
	}

	@Test
	void liveReaderGetsWhatAnyOtherWould() {
		LogMessage[] many = Collections.nCopies(40, message("a", new byte[1000])).toArray(LogMessage[]::new);
		List<Runnable> changes = List.of(() -> store(this.log, message("a", "first")),
				() -> store(this.log, message("a", "x"), message("b", "y")), () -> store(this.log, message("b", "z")),
				() -> store(this.log, new LogMessage("a", new byte[50_000], Map.of("k", "v"), LogMessage.NEVER)),
				() -> this.log.append(Append.of(UUID.randomUUID(), 0, 1, LossNotice.ANY_CHANNEL), soon()),
				() -> store(this.log, many), () -> store(this.log, message("a", "last")),
				() -> this.database.execute("SELECT fastbus_log.trim(1000, NULL, NULL, 46)"));
		List<Position> positions = new ArrayList<>(List.of(this.log.range(soon()).head()));
		for (Runnable change : changes) {
			change.run();
			for (Position after : positions) {
				for (ChannelPattern wanted : List.of(ChannelPattern.EVERYTHING, ChannelPattern.parse("a"))) {
					assertThat(describe(read(after, wanted, true))).isEqualTo(describe(read(after, wanted, false)));
				}
			}
			Position head = this.log.range(soon()).head();
			positions.addAll(List.of(head, Position.of(head.sequence(), head.batchId() + 1),
					Position.of(head.sequence() - 1, head.batchId())));
		}
	}

	private Page read(Position after, ChannelPattern wanted, boolean live) {
		return this.log.read(new Read(after, Long.MAX_VALUE, ChannelPattern.EVERYTHING, 1000, live, wanted), soon());
	}

	// Payloads are arrays, which are equal only to themselves.
	private static String describe(Page page) {
		return page.toString().replaceAll("\\[B@\\p{XDigit}+", "") + texts(page.batches());
	}

}
