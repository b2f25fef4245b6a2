package dev.fastbus.broadcast;

import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastFailedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.ExpectedSequence;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

class WriterDeadlineTests extends BroadcastTestCase {

	@Test
	void olderMessagesThatTimeOutDoNotUseUpTheAttemptsOfYoungerOnes() {
		Broadcaster broadcaster = start("fastbus.batch.max-messages=3", "fastbus.batch.linger=900ms",
				"fastbus.retry.timeout=1s", "fastbus.retry.max-attempts=2", "fastbus.retry.initial-backoff=1h",
				"fastbus.retry.max-backoff=1h");
		this.proxy.refuse();
		Receipt older = broadcaster.broadcast("orders", "older");
		eventually(() -> assertThat(this.instance.bus().outboxes().status(DeliveryMode.RETRY))
			.matches((status) -> status.messages() == 0 || status.oldestAge().compareTo(Duration.ofMillis(200)) > 0));
		List<Receipt> receipts = new ArrayList<>(List.of(older));
		receipts.add(broadcaster.broadcast("orders", "younger"));
		receipts.add(broadcaster.broadcast("orders", "youngest"));
		assertThat(receipts).extracting((receipt) -> receipt.await(TIMEOUT))
			.containsOnly(discarded(DiscardReason.TIMED_OUT));
	}

	@Test
	void syncCallersWhoNeedAWriteEachDoNotWaitOutEachOthersAttempts() throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=sync", "fastbus.write-timeout=1s", "fastbus.batch.linger=900ms",
				"fastbus.batch.max-messages=8");
		OutgoingMessage message = OutgoingMessage.of("orders", "m").withExpectedSequence(ExpectedSequence.ofBus(0));
		try (Connection lock = lockLog()) {
			List<CompletableFuture<Outcome>> calls = IntStream.range(0, 8)
				.mapToObj(
						(i) -> CompletableFuture.supplyAsync(
								() -> catchThrowableOfType(BroadcastFailedException.class,
										() -> broadcaster.broadcast(message))
									.outcome(),
								(task) -> new Thread(task).start()))
				.toList();
			assertThat(calls).extracting(CompletableFuture::join).contains(discarded(DiscardReason.TIMED_OUT));
		}
		assertThat(this.instance.awaitFailures(8))
			.filteredOn((failure) -> failure.outcome().equals(discarded(DiscardReason.TIMED_OUT)))
			.allSatisfy((failure) -> assertThat(failure.cause()).hasMessageContaining("fastbus.write-timeout"));
	}

	@Test
	void lastLossNoticeOutlivesABrokenConnection() {
		Broadcaster broadcaster = start("fastbus.mode=report-and-discard", "fastbus.write-timeout=1m",
				"fastbus.batch.linger=50s");
		this.proxy.cutBefore(APPEND);
		this.proxy.cutBefore(APPEND);
		Receipt receipt = broadcaster.broadcast("orders", "lost");
		this.instance.context().close();
		assertThat(receipt.await(Duration.ZERO)).isEqualTo(discarded(DiscardReason.WRITE_FAILED));
		assertThat(this.database.queryStrings("SELECT notice FROM fastbus_log.batch")).containsExactly("orders");
	}

}
