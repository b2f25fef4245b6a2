package dev.fastbus.postgres;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static org.assertj.core.api.Assertions.assertThat;

@Tag("storage")
class SlicedReadTests {

	private static final int PAGE = 32 * 1024;

	private static final TestDatabase database = PostgresServer.shared().createDatabase();

	private static final PostgresDatabase opened = TestLogs.open(database);

	private final PostgresMessageLog log = new PostgresMessageLog(opened);

	@AfterAll
	static void close() {
		opened.close();
		database.close();
	}

	@Test
	void largePayloadsComeInSlicesAndOneLargerThanASliceComesAlone() {
		assertSliced(40, (i) -> message("c" + i % 3, String.valueOf(i % 10).repeat((i % 13 == 0) ? 200_000 : i * 500)));
	}

	@Test
	void emptyMessagesCountToo() {
		assertSliced(5000, (i) -> message("c", ""));
	}

	@Test
	void headersCountToo() {
		assertSliced(300, (i) -> {
			Map<String, String> headers = new LinkedHashMap<>();
			IntStream.range(0, (i % 7 == 0) ? 0 : 50).forEach((h) -> headers.put("é" + h, ("東" + i).repeat(h % 9)));
			return new LogMessage("c", new byte[] { (byte) i }, headers, (i % 5 == 0) ? 1 : LogMessage.NEVER);
		});
	}

	@Test
	void channelNamesCountToo() {
		assertSliced(3000, (i) -> message("n".repeat(200) + (i * i % 2003), String.valueOf(i)));
	}

	private void assertSliced(int count, IntFunction<LogMessage> messages) {
		List<LogMessage> sent = IntStream.range(0, count).mapToObj(messages).toList();
		Position start = store(this.log, message("before", ""));
		Position head = store(this.log, sent.toArray(LogMessage[]::new));
		List<LogMessage> read = new ArrayList<>();
		for (Position at = start; !at.equals(head);) {
			Page page = this.log.read(new Read(at, head.sequence(), ChannelPattern.ALL, PAGE, false), soon());
			assertThat(page.batches()).hasSize(1);
			StoredBatch slice = page.batches().get(0);
			assertThat(slice.firstSequence()).isEqualTo(at.sequence() + 1);
			assertThat(slice.end()).isEqualTo(page.end());
			if (slice.messages().size() > 1) {
				assertThat(slice.size() + 64L * slice.messages().size()).isLessThan(3 * PAGE);
			}
			read.addAll(slice.messages());
			at = page.end();
		}
		assertThat(read).hasSameSizeAs(sent);
		for (int i = 0; i < count; i++) {
			assertThat(read.get(i).channel()).isEqualTo(sent.get(i).channel());
			assertThat(read.get(i).payload()).isEqualTo(sent.get(i).payload());
			assertThat(List.copyOf(read.get(i).headers().entrySet()))
				.isEqualTo(List.copyOf(sent.get(i).headers().entrySet()));
			assertThat(read.get(i).isExpired()).isEqualTo(sent.get(i).isExpired());
		}
		assertThat(database.queryLong("SELECT max(cardinality(ends)) FROM fastbus_log.read(" + start.sequence() + ", "
				+ start.batchId() + ", " + head.sequence() + ", NULL, NULL, 1)"))
			.as("0.1.0 gets the batch whole")
			.isEqualTo(count);
	}

}
