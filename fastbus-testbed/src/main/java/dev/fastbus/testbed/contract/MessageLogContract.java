package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.AppendResult.Fenced;
import dev.fastbus.store.AppendResult.Repeated;
import dev.fastbus.store.AppendResult.Stored;
import dev.fastbus.store.AppendResult.Unexpected;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.LogReader.Seek;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Page.Continuity;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.batches;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * Appends, fences and reads forward.
 */
abstract class MessageLogContract extends PartContract {

	private static final Duration HOUR = Duration.ofHours(1);

	private final UUID writer = UUID.randomUUID();

	private MessageLog log;

	private Position start;

	@BeforeEach
	void openLog() {
		this.log = store().log();
		this.start = this.log.range(soon()).head();
	}

	@Test
	void newLogIsEmptyAndReady() {
		assertThat(this.start.sequence()).isZero();
		assertThat(readAfter(this.log, this.start))
			.isEqualTo(new Page(new LogRange(this.start, this.start), Continuity.INTACT, List.of(), this.start));
		send("a");
		assertThat(this.log.ready().toCompletableFuture()).isCompletedWithValue(this.start);
	}

	@Test
	void messagesComeBackAsTheyWent() {
		Random random = new Random(1);
		List<String> channels = List.of("заказы.東京", "it's \"a\" \\ {b,c} $1 ?", "NULL", "😀", " ");
		List<LogMessage> sent = new ArrayList<>();
		for (int size : new int[] { 0, 7_999, 8_000, 8_001, 131_072, 1, 4 << 20, 0, 131_071, 2 }) {
			byte[] payload = new byte[size];
			random.nextBytes(payload);
			sent.add(new LogMessage(channels.get(sent.size() % 5), payload,
					(size == 1) ? Map.of("k\"\\", "line\nbreak 😀", "empty", "") : Map.of(), LogMessage.NEVER));
		}
		LogFixtures.store(this.log, sent.toArray(LogMessage[]::new));
		// A driver may change the format once it has seen a statement.
		for (int i = 0; i < 2; i++) {
			List<LogMessage> read = batches(this.log).get(0).messages();
			assertThat(read).hasSameSizeAs(sent);
			for (int j = 0; j < sent.size(); j++) {
				assertThat(read.get(j).payload()).isEqualTo(sent.get(j).payload());
				assertThat(read.get(j)).usingRecursiveComparison()
					.ignoringFields("payload", "origin")
					.isEqualTo(sent.get(j));
			}
		}
	}

	@Test
	void concurrentWritersMakeOneDenseOrder() throws Exception {
		race(4, (id) -> {
			UUID own = UUID.randomUUID();
			for (int ticket = 1; ticket <= 50; ticket += 2) {
				append(batch(own, 0, ticket, message("a", "x"), message("b", "y")));
			}
			return id;
		});
		List<StoredBatch> all = batches(this.log);
		assertThat(all.stream().map(StoredBatch::firstSequence))
			.containsExactlyElementsOf(LongStream.range(0, 100).map((i) -> 2 * i + 1).boxed().toList());
		assertThat(all.stream().map(StoredBatch::timestamp).toList()).isSorted();
		assertThat(all.stream().map(StoredBatch::id)).doesNotHaveDuplicates();
	}

	@Test
	void noticeTakesOneSequenceAndIsNeverSkipped() {
		LossNotice some = new LossNotice(Set.of("a", "b.c"));
		append(Append.of(this.writer, 0, 1, some));
		append(Append.of(this.writer, 0, 2, LossNotice.ANY_CHANNEL));
		Page page = read(this.start, Long.MAX_VALUE, "other", Long.MAX_VALUE);
		assertThat(page.batches()).extracting(StoredBatch::notice).containsExactly(some, LossNotice.ANY_CHANNEL);
		assertThat(page.batches()).allMatch((batch) -> batch.messages().isEmpty() && batch.size() > 0);
		assertThat(page.end().sequence()).isEqualTo(2);
	}

	@Test
	void usedTicketsAreAnsweredWithTheLastBatchEvenOnceItIsTrimmed() {
		Append first = batch(this.writer, 0, 1, message("a", "1"));
		Append second = batch(this.writer, 0, 5, message("a", "2"), message("a", "3"));
		append(first);
		AppendResult stored = append(second);
		assertThat(stored).isEqualTo(new Stored(5, 6, batches(this.log).get(1).positionOf(2)));
		for (long through : new long[] { 0, 1, 3 }) {
			trim(Limits.through(through));
			assertThat(append(second)).isEqualTo(stored);
			assertThat(append(first)).isEqualTo(stored);
			assertThat(append(batch(this.writer, 0, 6, message("a", "4"), message("a", "5")))).isEqualTo(stored);
		}
		assertThat(this.log.fence(this.writer, 0, false, soon()).lastStored()).isEqualTo(stored);
		assertThat(this.log.range(soon()).head().sequence()).isEqualTo(3);
	}

	@Test
	void fenceShutsOutEarlierAttemptsAndLeavesTheirTicketsFree() {
		assertThat(this.log.fence(this.writer, 0, false, soon())).isEqualTo(new Fence(1, null));
		assertThat(append(batch(this.writer, 0, 1, message("a", "late")))).isEqualTo(new Fenced(1));
		AppendResult stored = append(batch(this.writer, 1, 1, message("a", "new")));
		assertThat(this.log.fence(this.writer, 0, true, soon())).isEqualTo(new Fence(2, (Stored) stored));
		assertThat(this.log.fence(this.writer, 7, false, soon()).generation()).isEqualTo(8);
		assertThat(append(batch(this.writer, 0, 1, message("a", "late")))).as("tickets come first").isEqualTo(stored);
		assertThat(texts(this.log)).containsExactly("new");
	}

	@Test
	void takenKeyStoresNothingAndNamesItsMessageEvenOnceItIsTrimmed() {
		Append first = keyed(new Append.Key("k1", 0, HOUR),
				new Append.Key("k2", 1, Duration.ofSeconds(Long.MAX_VALUE)));
		Stored stored = (Stored) append(first);
		assertThat(append(first)).as("a retry is no repeat").isEqualTo(stored);
		trim(Limits.through(2));
		store().trimmer().purge(soon());
		assertThat(append(keyed(new Append.Key("k2", 0, HOUR), new Append.Key("k3", 1, HOUR))))
			.isEqualTo(new Repeated(Map.of("k2", Position.of(2, stored.first().batchId()))));
		assertThat(append(keyed(new Append.Key("k3", 0, HOUR)))).isInstanceOf(Stored.class);
		assertThat(texts(this.log)).hasSize(2);
	}

	@Test
	void keyIsFreeAgainAfterItsWindow() {
		append(keyed(new Append.Key("k", 0, Duration.ofMillis(1))));
		await().until(() -> append(keyed(new Append.Key("k", 0, HOUR))) instanceof Stored);
		assertThat(((Repeated) append(keyed(new Append.Key("k", 0, HOUR)))).originals()).extractingByKey("k")
			.extracting(Position::sequence)
			.isEqualTo(3L);
	}

	@Test
	void expectationsSeeTheBusAndEachChannelsLastRetainedMessage() {
		send("a", "a.b", "a", "xa");
		send("b");
		assertThat(append(expecting(new Expectation(null, 4)))).isEqualTo(new Unexpected(new Expectation(null, 4), 5));
		assertThat(append(expecting(new Expectation("b", 5), new Expectation("a", 1), new Expectation("c", 9))))
			.isEqualTo(new Unexpected(new Expectation("a", 1), 3));
		Append met = expecting(new Expectation(null, 5), new Expectation("a", 3), new Expectation("c", 0));
		AppendResult stored = append(met);
		assertThat(stored).isInstanceOf(Stored.class);
		assertThat(append(met)).as("a retry doesn't fail its own expectation").isEqualTo(stored);
		trim(Limits.through(6));
		assertThat(append(expecting(new Expectation("a", 0), new Expectation(null, 6)))).isInstanceOf(Stored.class);
	}

	@Test
	void oneOfManyRacersWinsAKeyOrAnExpectation() throws Exception {
		assertThat(race(4, (i) -> append(expecting(new Expectation("c", 0))))).filteredOn(Stored.class::isInstance)
			.hasSize(1);
		assertThat(race(4, (i) -> append(keyed(new Append.Key("k", 0, HOUR))))).filteredOn(Stored.class::isInstance)
			.hasSize(1);
	}

	@Test
	void expiredMessagesKeepTheirPlace() {
		long now = System.currentTimeMillis();
		LogFixtures.store(this.log, expiring(now - 1000), expiring(now + HOUR.toMillis()), expiring(LogMessage.NEVER),
				expiring(LogMessage.NEVER - 1));
		List<LogMessage> read = batches(this.log).get(0).messages();
		assertThat(read).extracting(LogMessage::isExpired).containsExactly(true, false, false, false);
		assertThat(read.get(1).expiresAt()).isCloseTo(now + HOUR.toMillis(), within(10_000L));
		assertThat(read.get(2).expiresAt()).isEqualTo(LogMessage.NEVER);
	}

	@Test
	void pageIsWholeBatchesUpToItsBounds() {
		Position first = send("a", "b");
		Position second = send("c", "d");
		Position third = send("e");
		Page fromInside = read(Position.of(1, first.batchId()), 3, "**", Long.MAX_VALUE);
		assertThat(texts(fromInside.batches())).containsExactly("a", "b", "c", "d");
		assertThat(fromInside.end()).isEqualTo(second);
		assertThat(fromInside.range()).isEqualTo(new LogRange(this.start, third));
		assertThat(read(first, Long.MAX_VALUE, "**", 1).end()).isEqualTo(second);
		assertThat(read(first, 2, "**", Long.MAX_VALUE).end()).isEqualTo(first);
	}

	@Test
	void patternNeverHidesAMatchAndThePageEndsPastWhatItSkips() {
		List<String> channels = List.of("a", "a.b", "a.b.c", "ab", "x.b", "(.b", "a+.[b]", "\\d.^$", "é.東", "a*.b");
		channels.forEach(this::send);
		Position head = send("last");
		for (String pattern : List.of("a", "*", "a.*", "*.b", "a.**", "*.*.**", "(.*", "a+.*", "*.[b]", "\\d.**",
				"*.^$", "é.*", "a*.*", "nothing")) {
			Page page = read(this.start, Long.MAX_VALUE, pattern, Long.MAX_VALUE);
			assertThat(texts(page.batches())).as(pattern)
				.containsAll(channels.stream().filter(ChannelPattern.parse(pattern)::matches).toList());
			assertThat(page.end()).isEqualTo(head);
		}
	}

	@Test
	void positionOutsideTheLogSaysHow() {
		Position first = send("a");
		Position floor = send("b");
		Position middle = send("c");
		Position head = send("d");
		trim(Limits.through(2));
		LogRange range = new LogRange(floor, head);
		assertThat(readAfter(this.log, first)).isEqualTo(new Page(range, Continuity.EXPIRED, List.of(), floor));
		assertThat(texts(readAfter(this.log, floor).batches())).containsExactly("c", "d");
		for (Position foreign : List.of(Position.of(2, first.batchId()), Position.of(3, head.batchId()),
				Position.of(4, middle.batchId()), Position.of(5, head.batchId()))) {
			assertThat(readAfter(this.log, foreign)).isEqualTo(new Page(range, Continuity.RESET, List.of(), floor));
		}
	}

	@Test
	void seekFindsTheLastEntryBeforeATime() {
		assertThat(this.log.seek(Instant.MIN, soon())).isEqualTo(new Seek(this.start, false));
		IntStream.range(0, 9).forEach((i) -> send("a,".repeat(1 + i * i % 7).split(",")));
		List<StoredBatch> all = batches(this.log);
		for (StoredBatch batch : all) {
			for (Instant time : List.of(batch.timestamp(), batch.timestamp().plusNanos(1))) {
				Position expected = all.stream()
					.filter((other) -> other.timestamp().isBefore(time))
					.map(StoredBatch::end)
					.reduce(this.start, (earlier, later) -> later);
				assertThat(this.log.seek(time, soon())).isEqualTo(new Seek(expected, false));
			}
		}
		StoredBatch floor = all.get(3);
		trim(Limits.through(floor.lastSequence()));
		assertThat(this.log.seek(floor.timestamp(), soon())).isEqualTo(new Seek(floor.end(), true));
		assertThat(this.log.seek(floor.timestamp().plusNanos(1), soon()).expired()).isFalse();
		assertThat(this.log.seek(Instant.MAX, soon())).isEqualTo(new Seek(all.get(8).end(), false));
	}

	@Test
	void watcherIsHintedAtAppends() {
		assumeTrue(suite().givesHints(), "this log gives no hints");
		AtomicInteger hints = new AtomicInteger();
		try (LogReader.Watch watch = this.log.watch(hints::incrementAndGet)) {
			await().until(() -> {
				send("a");
				return hints.get() >= 3;
			});
		}
	}

	private AppendResult append(Append append) {
		return this.log.append(append, soon());
	}

	private Page read(Position after, long through, String pattern, long maxBytes) {
		return this.log.read(new Read(after, through, ChannelPattern.parse(pattern), maxBytes, true), soon());
	}

	private static Append keyed(Append.Key... keys) {
		return new Append(UUID.randomUUID(), 0, 1, 2, List.of(message("a", "1"), message("a", "2")), null,
				List.of(keys), List.of());
	}

	private static Append expecting(Expectation... expectations) {
		return new Append(UUID.randomUUID(), 0, 1, 1, List.of(message("c", "1")), null, List.of(),
				List.of(expectations));
	}

	private static LogMessage expiring(long expiresAt) {
		return new LogMessage("a", new byte[0], Map.of(), expiresAt);
	}

	@Test
	void messagesHaveTheOriginOfTheirWriter() {
		UUID writer = UUID.randomUUID();
		store().log().append(LogFixtures.batch(writer, 0, 1, LogFixtures.message("a", "1")), soon());

		assertThat(LogFixtures.batches(store().log()).get(0).messages().get(0).origin()).isEqualTo(Origin.of(writer));
		assertThat(latest(ChannelPattern.ALL)).extracting(LogMessage::origin).containsExactly(Origin.of(writer));
	}

	@Test
	void internalMessagesAreReadButAreNobodysLatest() {
		Position start = store().log().range(soon()).head();
		send(".own", "a");
		send(".own");

		assertThat(store().log()
			.read(new Read(start, Long.MAX_VALUE, ChannelPattern.internal("own"), 1 << 20, false), soon())
			.batches()).flatExtracting(StoredBatch::messages).hasSize(3).noneMatch(LogMessage::isExpired);
		assertThat(latest(ChannelPattern.ALL)).extracting(LogMessage::channel).containsExactly("a");
		assertThat(latest(ChannelPattern.parse("*.own"))).isEmpty();
	}

	private List<LogMessage> latest(ChannelPattern pattern) {
		return store().history()
			.latest(new LogHistory.Query(pattern, null, 1, 1 << 20), soon())
			.entries()
			.stream()
			.map(LogHistory.Entry::message)
			.toList();
	}

}
