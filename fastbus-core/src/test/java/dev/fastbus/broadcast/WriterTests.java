package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.BroadcastSettings.Retry;
import dev.fastbus.store.AppendResult;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.ManualClock;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import static dev.fastbus.broadcast.ScriptedLog.Call.APPEND;
import static dev.fastbus.broadcast.ScriptedLog.Call.FENCE;
import static dev.fastbus.broadcast.ScriptedLog.Call.NOTICE;
import static dev.fastbus.broadcast.ScriptedLog.POISON;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatNoException;

/** Steps a writer by hand. Nothing here waits, and the writer has no thread. */
class WriterTests {

	private static final Duration WRITE_TIMEOUT = Duration.ofSeconds(10);

	private static final Duration RETRY_TIMEOUT = Duration.ofMinutes(2);

	private static final Duration BACKOFF = Duration.ofMinutes(1);

	private static final int MAX_ATTEMPTS = 2;

	private static final Limits LIMITS = new Limits(100, 1 << 20);

	private final ManualClock clock = new ManualClock();

	private final ScriptedLog log = new ScriptedLog();

	private final LossNotices losses = new LossNotices();

	private final MemoryQueue queue = new MemoryQueue(new Occupancy(LIMITS, 0), Duration.ZERO, this.losses, this.clock,
			new Origin());

	private final SendContext context = new SendContext(this.log, new Origin(),
			new BroadcastSettings(LIMITS, Duration.ZERO, LIMITS, Duration.ZERO, WRITE_TIMEOUT,
					new Retry(MAX_ATTEMPTS, RETRY_TIMEOUT, new Backoff(BACKOFF, BACKOFF)), WRITE_TIMEOUT,
					Duration.ofDays(1)),
			this.clock, BroadcastObserver.NONE,
			new Outcomes(Bus.DEFAULT_NAME, List::of, BroadcastObserver.NONE, LIMITS), new ReceiptCallbacks());

	private Writer writer = writer(WritePolicy.of(DeliveryMode.RETRY, this.context.settings()));

	@Test
	void whatQueuedSinceTheLastStepIsOneBatch() {
		List<Receipt> receipts = List.of(accept("a"), accept("b"));

		step();

		assertThat(this.log.calls()).containsExactly(APPEND);
		assertThat(receipts).extracting((receipt) -> ((Outcome.Stored) outcome(receipt)).sequence())
			.containsExactly(1L, 2L);
	}

	@Test
	void lostReplyIsSentAgainUnchangedAfterTheBackoffAndStoredOnce() {
		Receipt receipt = accept("a");
		this.log.loseNextReply();
		Duration pause = step();
		accept("b");

		assertThat(pause).isBetween(BACKOFF.dividedBy(2), BACKOFF);
		assertThat(stepAfter(pause.minusNanos(1))).isEqualTo(Duration.ofNanos(1));
		assertThat(this.log.calls()).containsExactly(APPEND);

		stepAfter(Duration.ofNanos(1));

		assertThat(this.log.calls()).containsExactly(APPEND, APPEND);
		assertThat(this.log.stored()).containsExactly("a");
		assertThat(outcome(receipt)).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void lostReplyIsFencedBeforeTheMessageIsDiscarded() {
		Receipt receipt = accept("a");
		this.log.loseNextReply();
		step();

		stepAfter(RETRY_TIMEOUT);

		assertThat(this.log.calls()).containsExactly(APPEND, FENCE);
		assertThat(outcome(receipt)).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void requestThatArrivesAfterItsMessageWasDiscardedIsShutOut() {
		Receipt receipt = accept("a");
		this.log.delayNextRequest();
		step();
		stepAfter(RETRY_TIMEOUT);
		step();

		assertThat(outcome(receipt)).isEqualTo(new Outcome.Discarded(DiscardReason.TIMED_OUT));
		assertThat(this.log.deliverDelayed()).isInstanceOf(AppendResult.Fenced.class);
		assertThat(this.log.stored()).containsExactly("lost [a]");
	}

	@Test
	void fenceIsTriedAgainUntilTheLogAnswers() {
		Receipt receipt = accept("a");
		this.log.loseNextReply();
		step();
		this.log.setDown(true);
		Duration pause = stepAfter(RETRY_TIMEOUT);
		this.log.setDown(false);

		assertThat(step()).isPositive().isEqualTo(pause);
		assertPending(receipt);

		stepAfter(pause);

		assertThat(this.log.calls()).containsExactly(APPEND, FENCE, FENCE);
		assertThat(outcome(receipt)).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void batchThatCannotBeFencedIsInDoubtAndIsShutOutBeforeItsNotice() {
		Receipt receipt = accept("a");
		this.log.delayNextRequest();
		step();
		this.log.setDown(true);
		stepAfter(RETRY_TIMEOUT);
		stepAfter(WRITE_TIMEOUT);

		assertThat(outcome(receipt)).isEqualTo(new Outcome.InDoubt());

		this.log.setDown(false);
		step();

		assertThat(this.log.calls()).endsWith(FENCE, NOTICE);
		assertThat(this.log.deliverDelayed()).isInstanceOf(AppendResult.Fenced.class);
	}

	@ParameterizedTest
	@EnumSource(value = DeliveryMode.class, names = { "RETRY", "SYNC" })
	void batchInDoubtIsShutOutBeforeAnythingIsStoredUnderANewId(DeliveryMode mode) {
		this.writer = writer(WritePolicy.of(mode, this.context.settings()));
		Receipt receipt = accept("a");
		this.log.delayNextRequest();
		this.log.setDownAfterNextCall();
		step();
		stepAfter(RETRY_TIMEOUT);
		stepAfter(WRITE_TIMEOUT);
		assertThat(outcome(receipt)).isEqualTo(new Outcome.InDoubt());

		this.log.setDown(false);
		this.queue.renewId();
		accept("b");
		stepWhileDue();

		assertThat(this.log.deliverDelayed()).isInstanceOf(AppendResult.Fenced.class);
		assertThat(this.log.stored()).endsWith("b").doesNotContain("a");
	}

	@Test
	void bisectionDiscardsOnlyTheCulpritAndPutsItsNoticeInItsPlace() {
		List<Receipt> receipts = Stream.of("a", "b", POISON, "c", "d").map(this::accept).toList();

		stepWhileDue();

		assertThat(this.log.stored()).containsExactly("a", "b", "lost [poison]", "c", "d");
		assertThat(outcome(receipts.get(2))).isEqualTo(new Outcome.Discarded(DiscardReason.REFUSED));
		assertThat(this.context.outcomes().notStored()).isOne();
	}

	@Test
	void refusedBatchIsFencedBeforeItIsSplitIfAnEarlierAttemptIsUnanswered() {
		accept("a");
		accept(POISON);
		this.log.delayNextRequest();
		stepAfter(step());
		stepWhileDue();

		assertThat(this.log.calls()).startsWith(APPEND, APPEND, FENCE, APPEND);
		assertThat(this.log.stored()).containsExactly("a", "lost [poison]");
	}

	@Test
	void haltingWriterStoresNothingAfterItsFirstFailure() {
		this.writer = writer(new WritePolicy(DeliveryMode.RETRY, this.context.settings().retry(), true));
		accept(POISON);
		Receipt later = accept("a");

		stepWhileDue();

		assertThat(outcome(later)).isEqualTo(new Outcome.Discarded(DiscardReason.HALTED));
		assertThat(this.log.stored()).containsExactly("lost [a, poison]");
	}

	@Test
	void messageIsDiscardedAfterItsLastAttempt() {
		Receipt receipt = accept("a");
		this.log.setDown(true);

		stepAfter(step());

		assertThat(this.log.calls()).containsExactly(APPEND, APPEND);
		assertThat(outcome(receipt)).isEqualTo(new Outcome.Discarded(DiscardReason.RETRIES_EXHAUSTED));
	}

	@Test
	void olderMessageExpiresDuringABackoffWithoutCostingTheYoungerAnAttempt() {
		Receipt older = accept("older");
		this.clock.advance(RETRY_TIMEOUT.minusSeconds(1));
		Receipt younger = accept("younger");
		this.log.setDown(true);

		assertThat(step()).isEqualTo(Duration.ofSeconds(1));
		stepAfter(Duration.ofSeconds(1));
		Duration rest = step();

		assertThat(outcome(older)).isEqualTo(new Outcome.Discarded(DiscardReason.TIMED_OUT));
		assertThat(this.log.calls()).containsExactly(APPEND);
		assertPending(younger);

		this.log.setDown(false);
		stepAfter(rest);

		assertThat(this.log.stored()).containsExactly("lost [older]", "younger");
	}

	@Test
	void noticeOfAMessageThatFoundNoRoomWaitsForThoseAcceptedBeforeIt() {
		accept("before");
		this.queue.lose(Units.of("a"));
		accept("after");

		stepWhileDue();

		assertThat(this.log.stored()).containsExactly("before", "lost [a]", "after");
	}

	@Test
	void callersUnansweredAttemptIsFencedByTheNextStep() {
		this.writer = writer(WritePolicy.of(DeliveryMode.SYNC, this.context.settings()));
		Unit unit = unit("a");
		this.log.loseNextReply();

		this.writer.writeOnCaller(() -> this.queue.offerAndTake(unit));
		assertPending(unit.receipt());
		step();

		assertThat(this.log.calls()).containsExactly(APPEND, FENCE);
		assertThat(outcome(unit.receipt())).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void shutdownEndsABackoffAndThenTheWriter() {
		Receipt receipt = accept("a");
		this.log.setDown(true);
		step();
		this.log.setDown(false);

		close();

		assertThat(stepWhileDue()).isNull();
		assertThat(outcome(receipt)).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void shutdownThatRunsOutOfTimeFencesWhatIsUnansweredAndDiscardsTheRest() {
		Receipt unanswered = accept("a");
		this.log.loseNextReply();
		step();
		Receipt waiting = accept("b");
		close();
		this.clock.advance(WRITE_TIMEOUT.dividedBy(2));

		assertThat(stepWhileDue()).isNull();
		assertThat(this.log.calls()).containsExactly(APPEND, FENCE, NOTICE);
		assertThat(this.log.stored()).containsExactly("a", "lost [b]");
		assertThat(outcome(unanswered)).isInstanceOf(Outcome.Stored.class);
		assertThat(outcome(waiting)).isEqualTo(new Outcome.Discarded(DiscardReason.SHUTDOWN));
	}

	@Test
	void shutdownDuringAnOutageEndsInTimeAndLeavesTheUnansweredInDoubt() {
		Receipt receipt = accept("a");
		this.log.loseNextReply();
		step();
		this.log.setDown(true);
		close();
		long start = this.clock.nanoTime();

		for (Duration pause = stepWhileDue(); pause != null; pause = stepWhileDue()) {
			this.clock.advance(pause);
			assertThat(Duration.ofNanos(this.clock.nanoTime() - start)).isLessThanOrEqualTo(WRITE_TIMEOUT);
		}

		assertThat(outcome(receipt)).isEqualTo(new Outcome.InDoubt());
	}

	@Test
	void durableWriterNeverGivesUpAndDefersAtShutdown() {
		this.writer = writer(WritePolicy.of(DeliveryMode.STORE_AND_FORWARD, this.context.settings()));
		Receipt receipt = accept("a");
		this.log.setDown(true);
		for (int day = 0; day < 2 * MAX_ATTEMPTS; day++) {
			stepAfter(Duration.ofDays(1));
		}
		assertPending(receipt);

		close();

		assertThat(stepAfter(WRITE_TIMEOUT)).isNull();
		assertThat(outcome(receipt)).isEqualTo(new Outcome.Deferred());
	}

	@Test
	void abandonedWriterNeverSendsWhatWasDiscarded() {
		Receipt receipt = accept("a");
		close();

		this.writer.abandon();

		assertThat(outcome(receipt)).isEqualTo(new Outcome.Discarded(DiscardReason.SHUTDOWN));
		assertThat(step()).isNull();
		assertThat(this.log.calls()).isEmpty();
	}

	@Test
	void repeatsOfKeysShareABatchAndGetTheirOriginalsPositions() {
		acceptWithKey("old", "0");
		step();
		List<Receipt> receipts = List.of(acceptWithKey("a", "1"), acceptWithKey("again", "1"), accept("b"),
				acceptWithKey("again", "0"), acceptWithKey("c", "2"), accept("d"), acceptWithKey("again", "2"));

		stepWhileDue();

		assertThat(this.log.calls()).as("one more learns of the old key").containsExactly(APPEND, APPEND, APPEND);
		assertThat(this.log.stored()).containsExactly("old", "a", "b", "c", "d");
		assertThat(receipts).extracting(WriterTests::describeStored)
			.containsExactly("2", "2 again", "3", "1 again", "4", "5", "4 again");
	}

	@Test
	void batchWithRepeatsKeepsItsOutcomesWhenItsReplyIsLost() {
		List<Receipt> receipts = List.of(acceptWithKey("a", "1"), acceptWithKey("again", "1"), accept("b"));
		this.log.loseNextReply();

		step();
		stepAfter(BACKOFF);

		assertThat(this.log.stored()).containsExactly("a", "b");
		assertThat(receipts).extracting(WriterTests::describeStored).containsExactly("1", "1 again", "2");
	}

	@Test
	void repeatOfARefusedMessageIsStoredInItsPlace() {
		Receipt refused = acceptWithKey(POISON, "1");
		Receipt repeat = acceptWithKey("a", "1");

		stepWhileDue();

		assertThat(outcome(refused)).isEqualTo(new Outcome.Discarded(DiscardReason.REFUSED));
		assertThat(this.log.stored()).containsExactly("lost [poison]", "a");
		assertThat(describeStored(repeat)).isEqualTo("2");
	}

	private static String describeStored(Receipt receipt) {
		Outcome.Stored stored = (Outcome.Stored) outcome(receipt);
		return stored.sequence() + (stored.duplicate() ? " again" : "");
	}

	private Receipt acceptWithKey(String channel, String key) {
		Unit unit = new Unit(Units.of(channel).messages(), false, new Unit.Conditions(key, List.of()));
		unit.setReceipt(new SettableReceipt(this.context.callbacks()));
		assertThatNoException().isThrownBy(() -> assertThat(this.queue.offer(unit, 0)).isTrue());
		return unit.receipt();
	}

	private Writer writer(WritePolicy policy) {
		return new Writer("test", this.context, policy, this.queue, this.losses);
	}

	private Unit unit(String channel) {
		Unit unit = Units.of(channel);
		unit.setReceipt(new SettableReceipt(this.context.callbacks()));
		return unit;
	}

	private Receipt accept(String channel) {
		Unit unit = unit(channel);
		assertThatNoException().isThrownBy(() -> assertThat(this.queue.offer(unit, 0)).isTrue());
		return unit.receipt();
	}

	private Duration step() {
		return this.writer.step(Duration.ZERO);
	}

	private Duration stepAfter(Duration duration) {
		this.clock.advance(duration);
		return step();
	}

	// An idle writer is always due, since its thread would wait in the source.
	private Duration stepWhileDue() {
		Duration pause = step();
		for (int steps = 0; steps < 50 && Duration.ZERO.equals(pause); steps++) {
			pause = step();
		}
		return pause;
	}

	private void close() {
		this.queue.close();
		this.writer
			.close(new Outbox.Drain(this.clock.after(WRITE_TIMEOUT.dividedBy(2)), this.clock.after(WRITE_TIMEOUT)));
	}

	private static Outcome outcome(Receipt receipt) {
		return receipt.await(Duration.ZERO);
	}

	private static void assertPending(Receipt receipt) {
		assertThatExceptionOfType(ReceiptTimeoutException.class).isThrownBy(() -> outcome(receipt));
	}

}
