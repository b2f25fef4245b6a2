package dev.fastbus.receive;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.HistoryException;
import dev.fastbus.HistoryException.Reason;
import dev.fastbus.HistoryPage;
import dev.fastbus.LatestMessages;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Replay;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.HistoryFixture.Events;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static dev.fastbus.StartPosition.after;
import static dev.fastbus.StartPosition.earliest;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

/**
 * What {@link BroadcastHistory} does on any store.
 */
abstract class HistoryContract {

	private static final long ANY_SIZE = Long.MAX_VALUE;

	private TestInstance instance;

	private HistoryFixture log;

	private BroadcastHistory history;

	abstract TestInstance.Builder onEmptyLog();

	@BeforeEach
	void start() {
		this.instance = onEmptyLog().with("fastbus.history.max-latest-size=10KB").start();
		this.log = new HistoryFixture(this.instance);
		this.history = this.instance.bean(BroadcastHistory.class);
	}

	@AfterEach
	void stop() {
		this.instance.close();
	}

	@Test
	void pagesAreBoundedByCountAndBytesAndTheLastOneSaysSo() {
		this.log.store("a=1", "b=x", "a=22", "a=333");
		this.log.store("a=4444");
		Position head = this.log.store("b=y");

		HistoryPage first = this.history.page("a", earliest(), 2, ANY_SIZE);
		HistoryPage second = this.history.page("a", first.next(), 10, 1);
		HistoryPage last = this.history.page("a", second.next(), 1, 4);

		assertThat(texts(first)).containsExactly("1", "22");
		assertThat(texts(second)).containsExactly("333");
		assertThat(texts(last)).containsExactly("4444");
		assertThat(List.of(first, second, last)).extracting(HistoryPage::hasMore).containsExactly(true, true, false);
		assertThat(last.position()).isEqualTo(head);
		assertThat(texts(this.history.page("a", earliest(), 10, 6))).containsExactly("1", "22", "333");
	}

	@Test
	void pageEndsBeforeAGapWhichLeadsTheNext() {
		Position read = this.log.store("a=1");
		this.log.store("a=2", "b=3");
		this.log.store("a=4");
		this.log.lose("b");
		this.log.lose("a");
		this.log.store("a=7");
		this.log.trimThrough(3);

		HistoryPage first = this.history.page("a", after(read), 10, ANY_SIZE);
		HistoryPage second = this.history.page("a", first.next(), 10, ANY_SIZE);

		assertThat(first.gap().orElseThrow().missed()).hasValue(2);
		assertThat(texts(first)).containsExactly("4");
		assertThat(first.hasMore()).isTrue();
		assertThat(second.gap().map(Gap::reason)).contains(Gap.Reason.DISCARDED_BY_SENDER);
		assertThat(texts(second)).containsExactly("7");
		assertThat(second.hasMore()).isFalse();
	}

	@Test
	void timeSelectsWhereToStartAndWhatWasLatest() {
		List.of("a=1", "a=2", "a=3").forEach(this.log::store);
		Instant second = this.history.page("a", earliest(), 3, ANY_SIZE).messages().get(1).timestamp();

		assertThat(replay("a", StartPosition.since(second))).containsExactly("2", "3");
		assertThat(replay("a", StartPosition.since(Instant.MAX))).isEmpty();
		assertThat(texts(this.history.latestAsOf("a", second, 1))).containsExactly("2");
		assertThat(texts(this.history.latestAsOf("a", second.minusNanos(1), 1))).containsExactly("1");
		assertThat(texts(this.history.latestAsOf("a", Instant.MAX, 1))).containsExactly("3");
		assertThat(texts(this.history.latestAsOf("a", Instant.MIN, 1))).isEmpty();

		this.log.trimThrough(2);

		assertThat(replay("a", StartPosition.since(second))).containsExactly("EXPIRED", "3");
		assertFails(Reason.EXPIRED, () -> this.history.latestAsOf("a", second.minusNanos(1), 1));
	}

	@Test
	void replayEndsAtTheHeadThatItBeganWith() {
		this.log.storeFullPage("a=1");
		Position head = this.log.store("a=2");
		Events events = new Events((text) -> this.log.store("a=late"));

		assertThat(this.history.replay("a", earliest()).run(events)).isEqualTo(head);
		assertThat(events.seen()).containsExactly("1", "2");
	}

	@Test
	void trimmingUnderAReplayIsAGapWithAnExactCount() {
		this.log.storeFullPage("a=1");
		this.log.store("a=3", "a=4", "b=5");
		this.log.store("a=6");
		Events events = Events.after("1", () -> this.log.trimThrough(5));

		this.history.replay("a", earliest()).run(events);

		assertThat(events.seen()).containsExactly("1", "EXPIRED 3", "6");
	}

	@Test
	void trimmingPastTheHeadOfAReplayCountsOnlyWhatItMissed() {
		this.log.storeFullPage("a=1");
		Position head = this.log.store("a=3");
		Events events = Events.after("1", () -> this.log.trimThrough(this.log.store("a=4").sequence()));

		assertThat(this.history.replay("a", earliest()).run(events)).isEqualTo(head);
		assertThat(events.seen()).containsExactly("1", "EXPIRED 1");
	}

	@Test
	void positionFromAnotherHistoryIsAGapAndThenEverything() {
		assertThat(replay("a", after(Position.of(9, 1)))).containsExactly("LOG_RESET");
		this.log.store("a=1", "a=2");

		for (long sequence : new long[] { 1, 2, 9 }) {
			assertThat(replay("a", after(Position.of(sequence, 1)))).containsExactly("LOG_RESET", "1", "2");
			assertFails(Reason.LOG_RESET, () -> this.history.latestAsOf("a", Position.of(sequence, 1), 1));
		}
	}

	@Test
	void failedReplayResumesAtTheMessageThatFailed() {
		this.log.store("a=1", "a=2", "a=3");
		Replay replay = this.history.replay("a", earliest());

		assertThat(replay.position()).isEmpty();
		assertThatIllegalStateException().isThrownBy(() -> replay.run(Events.after("2", () -> {
			throw new IllegalStateException();
		})));

		assertThat(replay("a", after(replay.position().orElseThrow()))).containsExactly("2", "3");
		assertThatExceptionOfType(FastbusException.class).isThrownBy(() -> replay.run(new Events()))
			.withMessageContaining("runs once");
	}

	@Test
	void cancellingStopsBeforeTheNextMessageAndInterruptsNoHandler() {
		this.log.store("a=1", "a=2");
		Replay replay = this.history.replay("a", earliest());
		Events events = Events.after("1", () -> {
			replay.cancel();
			assertThat(Thread.currentThread().isInterrupted()).isFalse();
		});

		assertFails(Reason.CANCELLED, () -> replay.run(events));
		assertThat(events.seen()).containsExactly("1");
	}

	@Test
	void expiredMessageIsSkippedAndLeavesItsChannelWithNoLatest() {
		long now = System.currentTimeMillis();
		this.log.store("a=old");
		this.log.store(List.of(HistoryFixture.message("a=expired", now - 1000),
				HistoryFixture.message("b=alive", now + 3_600_000)));

		assertThat(replay("*", earliest())).containsExactly("old", "alive");
		assertThat(this.history.latest("a")).isEmpty();
		assertThat(texts(this.history.latest("*", 1))).containsExactly("alive");
	}

	@Test
	void latestKeepsHeadersAndEmptyPayloads() {
		this.log.store(List.of(HistoryFixture.message("b=x", LogMessage.NEVER),
				new LogMessage("a", new byte[0], Map.of("k", "\"v\""), LogMessage.NEVER)));
		Position head = this.log.lose("a");

		ReceivedMessage latest = this.history.latest("a").orElseThrow();

		assertThat(latest.bytes()).isEmpty();
		assertThat(latest.headers()).isEqualTo(Map.of("k", "\"v\""));
		assertThat(latest.sequence()).isEqualTo(2);
		assertThat(this.history.latest("**", 2).position()).isEqualTo(head);
	}

	@Test
	void boundsCountWhatSmallMessagesWithManyHeadersReallyTake() {
		Map<String, String> headers = IntStream.range(0, 100)
			.boxed()
			.collect(Collectors.toMap(String::valueOf, (i) -> ""));
		this.log.store(Collections.nCopies(1000, new LogMessage("a", new byte[1], headers, LogMessage.NEVER)));

		HistoryPage page = this.history.page("a", StartPosition.earliest(), Integer.MAX_VALUE, 1 << 20);
		assertThat(page.messages()).hasSizeBetween(100, 500);
		assertThat(page.hasMore()).isTrue();
		assertFails(Reason.TOO_LARGE, () -> this.history.latest("a"));
	}

	@Test
	void latestThrowsRatherThanLeaveAChannelOut() {
		Position trimmed = this.log.store("a=1", "b=2", "c=3");
		assertFails(Reason.TOO_LARGE, () -> this.history.latest("*", 2));
		assertThat(texts(this.history.latest("*", 3))).containsExactly("1", "2", "3");
		this.log.store("big=" + "x".repeat(10 * 1024));
		assertFails(Reason.TOO_LARGE, () -> this.history.latest("*", 9));

		this.log.trimThrough(3);

		assertThat(this.history.latest("*", 9).byChannel()).containsOnlyKeys("big");
		assertFails(Reason.EXPIRED, () -> this.history.latestAsOf("*", trimmed, 9));
	}

	@Test
	void latestAgreesWithAScanAtEveryPosition() {
		List<String> channels = List.of("a", "ab", "a.b", "a.b.c", "ab.c", "b.a", "a.(%'\\", "é.世界");
		Random random = new Random(7);
		for (int batch = 0; batch < 12; batch++) {
			this.log.store(Stream.generate(() -> channels.get(random.nextInt(channels.size())) + "=" + random.nextInt())
				.limit(1 + random.nextInt(6))
				.toArray(String[]::new));
		}
		List<ReceivedMessage> all = this.history.page("**", earliest(), 1000, ANY_SIZE).messages();
		assertThat(all).hasSizeGreaterThan(20);

		for (String pattern : List.of("a", "a.b", "a.(%'\\", "*", "a.*", "a.**", "*.c", "é.*", "**", "none")) {
			Map<String, String> expected = new LinkedHashMap<>();
			for (ReceivedMessage message : all) {
				if (ChannelPattern.parse(pattern).matches(message.channel())) {
					expected.remove(message.channel());
					expected.put(message.channel(), message.text());
				}
				assertThat(texts(this.history.latestAsOf(pattern, message.position(), channels.size())))
					.as("%s as of %d", pattern, message.sequence())
					.containsExactlyElementsOf(expected.values());
			}
		}
	}

	@Test
	void rangeKnowsItsHeadWhenTheLogIsEmpty() {
		assertThat(range()).containsExactly(1L, 0L, true);
		assertThat(this.history.latest("a")).isEmpty();
		this.log.store("a=1", "a=2");
		this.log.store("a=3");
		assertThat(range()).containsExactly(1L, 3L, false);
		this.log.trimThrough(2);
		assertThat(range()).containsExactly(3L, 3L, false);
		this.log.trimThrough(3);
		assertThat(range()).containsExactly(4L, 3L, true);
		assertThat(this.history.latest("a")).isEmpty();
	}

	@Test
	void badArgumentsAreNamed() {
		assertThatIllegalArgumentException().isThrownBy(() -> this.history.page("a", earliest(), 0, 1))
			.withMessageContaining("maxMessages");
		assertThatIllegalArgumentException().isThrownBy(() -> this.history.page("a", earliest(), 1, 0))
			.withMessageContaining("maxBytes");
		assertThatIllegalArgumentException().isThrownBy(() -> this.history.latest("a.*"))
			.withMessageContaining("only a pattern");
		assertThatIllegalArgumentException().isThrownBy(() -> this.history.replay("**.a", earliest()))
			.withMessageContaining("last segment");
	}

	private List<Object> range() {
		var range = this.history.range();
		return List.of(range.firstSequence(), range.lastSequence(), range.isEmpty());
	}

	private List<String> replay(String pattern, StartPosition start) {
		Events events = new Events();
		this.history.replay(pattern, start).run(events);
		return new ArrayList<>(events.seen());
	}

	private static List<String> texts(HistoryPage page) {
		return page.messages().stream().map(ReceivedMessage::text).toList();
	}

	private static List<String> texts(LatestMessages latest) {
		return latest.byChannel().values().stream().map(ReceivedMessage::text).toList();
	}

	static void assertFails(Reason reason, ThrowingCallable call) {
		assertThatExceptionOfType(HistoryException.class).isThrownBy(call)
			.extracting(HistoryException::reason)
			.isEqualTo(reason);
	}

}
