package dev.fastbus.broadcast;

import java.sql.Connection;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FlushResult;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.Held;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

@Tag("storage")
class DeliveryModeTests extends BroadcastTestCase {

	@Test
	void retryStoresBothInOrderWhenTheFirstInsertFails() {
		Broadcaster broadcaster = start();
		Fault cut = this.proxy.cutBefore(APPEND);
		broadcaster.broadcast("orders", "first");
		cut.await();
		broadcaster.broadcast("orders", "second");
		FlushResult result = broadcaster.flush(TIMEOUT);
		assertThat(result.pending()).isZero();
		assertThat(result.notStored()).isZero();
		assertThat(stored()).containsExactly("first", "second");
		assertThat(this.instance.count("write.retries", "mode", "retry")).isOne();
	}

	@Test
	void reportAndDiscardReportsTheFirstAndStoresTheSecond() {
		Broadcaster broadcaster = start("fastbus.mode=report-and-discard");
		Fault cut = this.proxy.cutBefore(APPEND);
		Receipt first = broadcaster.broadcast(OutgoingMessage.of("orders", "first").withHeader("tenant", "a"));
		cut.await();
		broadcaster.broadcast("orders", "second");
		assertThat(broadcaster.flush(TIMEOUT).notStored()).isOne();
		assertThat(first.await(Duration.ZERO)).isEqualTo(discarded(DiscardReason.WRITE_FAILED));
		assertThat(stored()).containsExactly("second");
		BroadcastFailure failure = this.instance.awaitFailures(1).get(0);
		assertThat(failure.attempts()).isOne();
		assertThat(failure.messages().get(0).headers()).containsEntry("tenant", "a");
		broadcaster.broadcastAll(failure.messages()).await(TIMEOUT);
		assertThat(stored()).containsExactly("second", "first");
	}

	@Test
	void syncThrowsForTheFirstAndStoresTheSecond() {
		Broadcaster broadcaster = start("fastbus.mode=sync");
		this.proxy.cutBefore(APPEND);
		assertThatExceptionOfType(BroadcastFailedException.class)
			.isThrownBy(() -> broadcaster.broadcast("orders", "first"))
			.satisfies((ex) -> assertThat(ex.outcome()).isEqualTo(discarded(DiscardReason.WRITE_FAILED)));
		broadcaster.broadcast("orders", "second");
		assertThat(stored()).containsExactly("second");
		assertThat(payloads(this.instance.awaitFailures(1))).containsExactly("first");
	}

	@ParameterizedTest
	@ValueSource(strings = { "sync", "retry", "report-and-discard" })
	void lostCommitReplyStoresOneCopyAndSaysSo(String mode) {
		Broadcaster broadcaster = start("fastbus.mode=" + mode);
		Fault cut = this.proxy.cutAfterCommit(APPEND);
		assertThat(outcomeOf(broadcaster, "once")).isInstanceOfSatisfying(Outcome.Stored.class,
				(stored) -> assertThat(stored.sequence()).isOne());
		assertThat(cut.hasHappened()).isTrue();
		assertThat(stored()).containsExactly("once");
	}

	@Test
	void firstAttemptArrivingAfterTheSecondStoresNoSecondCopy() {
		Broadcaster broadcaster = start();
		Held held = this.proxy.holdNext(APPEND);
		assertThat(outcomeOf(broadcaster, "once")).isInstanceOf(Outcome.Stored.class);
		held.release();
		assertThat(stored()).containsExactly("once");
	}

	@ParameterizedTest
	@ValueSource(strings = { "sync", "retry", "report-and-discard" })
	void attemptArrivingAfterItsDiscardIsNeverStored(String mode) {
		Broadcaster broadcaster = start("fastbus.mode=" + mode, "fastbus.retry.max-attempts=1");
		Held held = this.proxy.holdNext(APPEND);
		assertThat(outcomeOf(broadcaster, "late")).isInstanceOf(Outcome.Discarded.class);
		held.release();
		assertThat(stored()).isEmpty();
	}

	@Test
	void attemptArrivingAfterAResendWasRefusedIsNeverStored() {
		Broadcaster broadcaster = start();
		refusePayloadsWith("poison");
		Held held = this.proxy.holdNext(APPEND);
		assertThat(outcomeOf(broadcaster, "poison")).isEqualTo(discarded(DiscardReason.REFUSED));
		this.database.execute("ALTER TABLE fastbus_log.batch DROP CONSTRAINT no_poison");
		held.release();
		assertThat(stored()).isEmpty();
	}

	@Test
	void fenceArrivingLateDoesNotFailLaterMessages() {
		Broadcaster broadcaster = start("fastbus.mode=sync");
		this.proxy.cutBefore(APPEND);
		Held fence = this.proxy.holdNext(".fence(");
		assertThat(outcomeOf(broadcaster, "first")).isInstanceOf(Outcome.Discarded.class);
		fence.release();
		assertThat(outcomeOf(broadcaster, "second")).isInstanceOf(Outcome.Stored.class);
		assertThat(stored()).containsExactly("second");
	}

	@ParameterizedTest
	@ValueSource(strings = { "sync", "retry", "report-and-discard" })
	void attemptThatCannotBeFencedIsInDoubt(String mode) throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=" + mode, "fastbus.retry.max-attempts=1",
				"fastbus.write-timeout=1s");
		Held held = this.proxy.holdNext(APPEND);
		try (Connection lock = lockLog()) {
			assertThat(outcomeOf(broadcaster, "maybe")).isEqualTo(new Outcome.InDoubt());
		}
		held.release();
		assertThat(stored()).hasSizeLessThan(2);
		assertThat(this.instance.count("messages.indoubt", "mode", mode)).isOne();
	}

	@Test
	void constraintRefusingOneOfAThousandFailsOnlyThatOne() {
		Broadcaster broadcaster = start("fastbus.batch.linger=9s");
		refusePayloadsWith("poison");
		List<String> sent = IntStream.range(0, 1000).mapToObj((i) -> (i == 617) ? "poison" : "m" + i).toList();
		List<Receipt> receipts = sent.stream().map((text) -> broadcaster.broadcast("orders", text)).toList();
		assertThat(broadcaster.flush(TIMEOUT).notStored()).isOne();
		assertThat(stored()).isEqualTo(sent.stream().filter((text) -> !text.equals("poison")).toList());
		assertThat(receipts.get(617).await(TIMEOUT)).isEqualTo(discarded(DiscardReason.REFUSED));
		assertThat(((Outcome.Stored) receipts.get(999).await(TIMEOUT)).sequence())
			.isEqualTo(this.database.queryLong("SELECT sequence FROM fastbus_log.message WHERE payload = 'm999'"));
		BroadcastFailure failure = this.instance.awaitFailures(1).get(0);
		assertThat(payloads(List.of(failure))).containsExactly("poison");
		assertThat(failure.attempts()).isOne();
		assertThat(failure.cause()).hasMessageContaining("no_poison");
		assertThat(this.instance.count("write.retries")).isZero();
	}

	@Test
	void unitIsStoredWholeOrNotAtAllWhateverTheBatchLimit() {
		Broadcaster broadcaster = start("fastbus.batch.max-messages=2");
		refusePayloadsWith("poison");
		Receipt whole = broadcaster.broadcastAll(unit("a", "b", "c"));
		Receipt refused = broadcaster.broadcastAll(unit("d", "poison", "e"));
		assertThat(((Outcome.Stored) whole.await(TIMEOUT)).sequence()).isOne();
		assertThat(refused.await(TIMEOUT)).isEqualTo(discarded(DiscardReason.REFUSED));
		assertThat(stored()).containsExactly("a", "b", "c");
		assertThat(payloads(this.instance.awaitFailures(3))).containsExactly("d", "poison", "e");
	}

	@Test
	void concurrentSyncCallersShareACommit() throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=sync");
		ExecutorService callers = Executors.newCachedThreadPool();
		try (Connection lock = lockLog()) {
			IntStream.range(0, 20).forEach((i) -> callers.execute(() -> broadcaster.broadcast("orders", "m" + i)));
			eventually(() -> assertThat(this.instance.pending(DeliveryMode.SYNC)).isEqualTo(20));
		}
		callers.shutdown();
		assertThat(callers.awaitTermination(30, TimeUnit.SECONDS)).isTrue();
		assertThat(stored()).hasSize(20);
		assertThat(this.database.queryLong("SELECT count(*) FROM fastbus_log.batch")).isLessThanOrEqualTo(2);
	}

	@Test
	void firstMatchingRuleChoosesTheModeUnlessOverridden() {
		Broadcaster broadcaster = start("fastbus.channels[0].pattern=orders.paid", "fastbus.channels[0].mode=sync",
				"fastbus.channels[1].pattern=orders.*", "fastbus.channels[1].mode=report-and-discard");
		broadcaster.broadcast("orders.paid", "a");
		broadcaster.broadcast("orders.viewed", "b");
		broadcaster.broadcast("users", "c");
		broadcaster.withMode(DeliveryMode.RETRY).broadcast("orders.paid", "d");
		assertThat(Stream.of("sync", "report-and-discard", "retry")
			.map((mode) -> this.instance.count("messages.accepted", "mode", mode))).containsExactly(1L, 1L, 2L);
		assertThatIllegalArgumentException()
			.isThrownBy(() -> broadcaster
				.broadcastAll(List.of(OutgoingMessage.of("orders.paid", "e"), OutgoingMessage.of("users", "f"))))
			.withMessageContaining("one mode");
	}

	private static List<OutgoingMessage> unit(String... payloads) {
		return Stream.of(payloads).map((payload) -> OutgoingMessage.of("orders", payload)).toList();
	}

}
