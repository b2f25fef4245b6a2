package dev.fastbus.broadcast;

import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkTimeoutException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import dev.fastbus.testbed.Held;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

class BackPressureTests extends BroadcastTestCase {

	@ParameterizedTest
	@ValueSource(strings = { "fastbus.queue.max-messages=2", "fastbus.queue.max-size=5B" })
	void retryRejectsWhenTheQueueStaysFull(String limit) throws Exception {
		Broadcaster broadcaster = start(limit, "fastbus.queue.max-wait=20ms");
		try (Connection lock = lockLog()) {
			broadcaster.broadcast("orders", "m1");
			awaitWriterAtLock();
			broadcaster.broadcast("orders", "m2");
			assertThatExceptionOfType(BroadcastRejectedException.class)
				.isThrownBy(() -> broadcaster.broadcast("orders", "m3"))
				.withMessageContainingAll("2 messages", "slower than the senders", "Nothing was accepted");
			assertThat(broadcaster.flush(Duration.ofMillis(10)).pending()).isEqualTo(2);
			assertThat(this.instance.registry().get("fastbus.queue.size").tag("mode", "retry").gauge().value())
				.isEqualTo(4);
		}
		broadcaster.flush(TIMEOUT);
		assertThat(stored()).containsExactly("m1", "m2");
		assertThat(this.instance.count("messages.rejected", "reason", "queue-full")).isOne();
	}

	@Test
	void queueCountsTheHeapThatSmallHeadersTake() throws Exception {
		Broadcaster broadcaster = start("fastbus.queue.max-size=1MB", "fastbus.queue.max-wait=0");
		OutgoingMessage message = withFiftyHeaders();
		try (Connection lock = lockLog()) {
			assertThatExceptionOfType(BroadcastRejectedException.class)
				.isThrownBy(() -> IntStream.range(0, 1000).forEach((i) -> broadcaster.broadcast(message)))
				.withMessageContaining("of heap");
			assertThat(this.instance.pending(DeliveryMode.RETRY)).isBetween(100L, 200L);
		}
	}

	@Test
	void bulkCountsTheHeapThatSmallHeadersTake() throws Exception {
		BulkOptions options = BulkOptions.haltOnFailure()
			.withMaxPending(1000, 1 << 20)
			.withMaxStall(Duration.ofMillis(1));
		OutgoingMessage message = withFiftyHeaders();
		try (Bulk bulk = start().openBulk(options); Connection lock = lockLog()) {
			assertThatExceptionOfType(BulkTimeoutException.class)
				.isThrownBy(() -> IntStream.range(0, 1000).forEach((i) -> bulk.add(message)));
			assertThat(bulk.progress().index()).isBetween(100L, 200L);
		}
	}

	@Test
	void unitThatFitsBySizeIsAcceptedBehindOthersWhateverItsHeap() throws Exception {
		Broadcaster broadcaster = start("fastbus.queue.max-size=1MB", "fastbus.queue.max-wait=0");
		Receipt receipt;
		try (Connection lock = lockLog()) {
			broadcaster.broadcast("orders", "ahead");
			receipt = broadcaster.broadcastAll(Collections.nCopies(1000, withFiftyHeaders()));
		}
		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void unitThatCanNeverFitIsRejectedBeforeAllOfItIsEncoded() {
		Broadcaster broadcaster = start("fastbus.queue.max-size=1MB");
		List<OutgoingMessage> unit = new ArrayList<>(
				Collections.nCopies(3, OutgoingMessage.of("a", new byte[500_000])));
		unit.add(OutgoingMessage.of("never..reached", "m"));
		assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(() -> broadcaster.broadcastAll(unit));
		assertThat(this.instance.count("messages.rejected", "reason", "too-large")).isEqualTo(4);
	}

	private static OutgoingMessage withFiftyHeaders() {
		OutgoingMessage message = OutgoingMessage.of("orders", "m");
		for (int i = 0; i < 50; i++) {
			message = message.withHeader("h" + i, "v");
		}
		return message;
	}

	@Test
	void retryWaitsForRoom() {
		Broadcaster broadcaster = start("fastbus.queue.max-messages=3", "fastbus.queue.max-wait=30s");
		List<String> sent = IntStream.range(0, 100).mapToObj((i) -> "m" + i).toList();
		sent.forEach((text) -> broadcaster.broadcast("orders", text));
		broadcaster.flush(TIMEOUT);
		assertThat(stored()).isEqualTo(sent);
	}

	@Test
	void reportAndDiscardReportsAFullQueueWithoutWaiting() throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=report-and-discard", "fastbus.queue.max-messages=1",
				"fastbus.queue.max-wait=1h");
		try (Connection lock = lockLog()) {
			broadcaster.broadcast("orders", "kept");
			assertThat(broadcaster.broadcast("orders", "lost").await(Duration.ZERO))
				.isEqualTo(discarded(DiscardReason.QUEUE_FULL));
		}
		assertThat(payloads(this.instance.awaitFailures(1))).containsExactly("lost");
	}

	@Test
	void unitLargerThanTheQueueIsRejectedAtOnce() {
		Broadcaster broadcaster = start("fastbus.queue.max-messages=2", "fastbus.queue.max-wait=1h");
		assertThatExceptionOfType(BroadcastRejectedException.class)
			.isThrownBy(() -> broadcaster.broadcastAll(Collections.nCopies(3, OutgoingMessage.of("orders", "m"))))
			.satisfies((ex) -> assertThat(ex.reason()).isEqualTo(BroadcastRejectedException.Reason.TOO_LARGE));
	}

	@Test
	void interruptedSyncCallWithdrawsItsUnsentMessage() throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=sync");
		CompletableFuture<Outcome> ahead;
		try (Connection lock = lockLog()) {
			ahead = CompletableFuture.supplyAsync(() -> outcomeOf(broadcaster, "ahead"));
			awaitWriterAtLock();
			Thread.currentThread().interrupt();
			Outcome outcome = outcomeOf(broadcaster, "withdrawn");
			assertThat(Thread.interrupted()).isTrue();
			assertThat(outcome).isEqualTo(discarded(DiscardReason.INTERRUPTED));
		}
		assertThat(ahead.get()).isInstanceOf(Outcome.Stored.class);
		broadcaster.flush(TIMEOUT);
		assertThat(stored()).containsExactly("ahead");
	}

	@Test
	void syncCallStillUnsentAfterTheWriteTimeoutIsWithdrawn() throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=sync", "fastbus.write-timeout=1s");
		broadcaster.broadcast("orders", "warm");
		Held held = this.proxy.holdNext(APPEND);
		this.proxy.delay(Duration.ofMillis(700));
		CompletableFuture<Outcome> ahead = CompletableFuture.supplyAsync(() -> outcomeOf(broadcaster, "ahead"));
		eventually(() -> assertThat(this.instance.pending(DeliveryMode.SYNC)).isOne());
		CompletableFuture<Outcome> behind = CompletableFuture.supplyAsync(() -> outcomeOf(broadcaster, "behind"),
				(task) -> new Thread(task).start());
		held.await();
		assertThat(behind.get()).isEqualTo(discarded(DiscardReason.TIMED_OUT));
		this.proxy.restore();
		ahead.get();
		assertThat(stored()).containsExactly("warm");
	}

	@Test
	void waitOnAReceiptTimesOutWithoutWithdrawing() throws Exception {
		Broadcaster broadcaster = start();
		Receipt receipt;
		try (Connection lock = lockLog()) {
			receipt = broadcaster.broadcast("orders", "slow");
			assertThatExceptionOfType(ReceiptTimeoutException.class)
				.isThrownBy(() -> receipt.await(Duration.ofMillis(1)));
		}
		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
	}

}
