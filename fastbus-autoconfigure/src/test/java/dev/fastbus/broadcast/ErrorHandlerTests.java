package dev.fastbus.broadcast;

import java.sql.Connection;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

import static org.assertj.core.api.Assertions.assertThat;

class ErrorHandlerTests extends BroadcastTestCase {

	@Test
	void handlerMayDependOnTheBroadcasterAndBroadcastAndFlush() {
		Broadcaster broadcaster = start(builder().withClasses(DeadLetters.class));
		refusePayloadsWith("poison");
		broadcaster.broadcast("orders", "poison");
		assertThat(this.instance.bean(DeadLetters.class).flushed).succeedsWithin(TIMEOUT).isEqualTo(0L);
		assertThat(stored()).containsExactlyInAnyOrder("queued 1", "sync 1");
	}

	@Test
	void failedUnitsCanBeSentAgainAsTheyWere() {
		Broadcaster broadcaster = start("fastbus.mode=report-and-discard", "fastbus.batch.linger=9s");
		this.proxy.cutBefore(APPEND);
		broadcaster.broadcastAll(
				List.of(OutgoingMessage.of("orders", "a").withIdempotencyKey("1"), OutgoingMessage.of("orders", "b")));
		broadcaster.broadcast(OutgoingMessage.of("orders", "c").withIdempotencyKey("2"));
		broadcaster.flush(TIMEOUT);
		List<List<OutgoingMessage>> units = this.instance.awaitFailures(3).get(0).units();
		assertThat(units).extracting(List::size).containsExactly(2, 1);
		units.forEach(broadcaster::broadcastAll);
		units.forEach(broadcaster::broadcastAll);
		broadcaster.flush(TIMEOUT);
		assertThat(stored()).containsExactly("a", "b", "c");
	}

	@Test
	void handlerThatThrowsStopsNeitherOtherHandlersNorLaterReports() {
		Broadcaster broadcaster = start(builder().withBean("throwing", BroadcastErrorHandler.class, (failure) -> {
			throw new AssertionError("handler bug");
		}));
		refusePayloadsWith("poison");
		outcomeOf(broadcaster, "poison 1");
		outcomeOf(broadcaster, "poison 2");
		assertThat(payloads(this.instance.awaitFailures(2))).containsExactly("poison 1", "poison 2");
		assertThat(outcomeOf(broadcaster, "fine")).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void blockedHandlerStallsNothingAndLaterLearnsTheExactCount() throws Exception {
		CompletableFuture<Void> unblocked = new CompletableFuture<>();
		Broadcaster broadcaster = start(builder("fastbus.queue.max-messages=1").withBean("blocking",
				BroadcastErrorHandler.class, (failure) -> unblocked.join()));
		Broadcaster lossy = broadcaster.withMode(DeliveryMode.REPORT_AND_DISCARD);
		int lost = ReportQueue.MAX_REPORTS + 500;
		try (Connection lock = lockLog()) {
			IntStream.rangeClosed(0, lost).forEach((i) -> lossy.broadcast("orders", "m"));
		}
		assertThat(outcomeOf(broadcaster, "fine")).isInstanceOf(Outcome.Stored.class);
		assertThat(broadcaster.flush(TIMEOUT).notStored()).isEqualTo(lost);
		unblocked.complete(null);
		assertThat(this.instance.awaitFailures(lost)).filteredOn((failure) -> failure.messages().isEmpty())
			.singleElement()
			.satisfies((merged) -> assertThat(merged.count()).isBetween(499L, 500L));
	}

	@Test
	@ExtendWith(OutputCaptureExtension.class)
	void shutdownLogsWhatABlockedHandlerWasNeverTold(CapturedOutput output) {
		Semaphore never = new Semaphore(0);
		Broadcaster broadcaster = start(builder("fastbus.shutdown-timeout=200ms").handlersMayBlock()
			.withBean("blocking", BroadcastErrorHandler.class, (failure) -> {
				try {
					never.acquire();
				}
				catch (InterruptedException ex) {
					Thread.currentThread().interrupt();
				}
			}));
		refusePayloadsWith("poison");
		outcomeOf(broadcaster, "poison 1");
		outcomeOf(broadcaster, "poison 2");
		this.instance.close();
		assertThat(output).contains("were not told: 1 message(s) in retry mode discarded (REFUSED)")
			.doesNotContain("poison 2");
	}

	@Test
	void receiptCallbackMayBlockAndBroadcast() throws Exception {
		Broadcaster broadcaster = start("fastbus.mode=retry");
		CompletableFuture<Outcome> chained;
		try (Connection lock = lockLog()) {
			chained = broadcaster.broadcast("orders", "first")
				.outcome()
				.thenApply((outcome) -> outcomeOf(broadcaster, Thread.currentThread().getName()))
				.toCompletableFuture();
		}
		assertThat(chained).succeedsWithin(TIMEOUT).isInstanceOf(Outcome.Stored.class);
		assertThat(stored().get(1)).startsWith("fastbus-callback");
	}

	@ParameterizedTest
	@ValueSource(strings = { "join", "derived", "all", "nested" })
	void callbacksMayEachWaitForTheOutcomeOfANewBroadcast(String way) throws Exception {
		Broadcaster broadcaster = start("fastbus.shutdown-timeout=1s");
		Supplier<CompletableFuture<Outcome>> send = () -> broadcaster.broadcast("orders", "m")
			.outcome()
			.toCompletableFuture();
		Runnable callback = switch (way) {
			case "join" -> () -> send.get().join();
			case "derived" -> () -> send.get().thenApply(Outcome::toString).join();
			case "all" -> () -> CompletableFuture.allOf(send.get(), send.get()).join();
			default -> () -> send.get().thenRun(() -> CompletableFuture.allOf(send.get()).join()).join();
		};
		CompletableFuture<?>[] callbacks = new CompletableFuture<?>[32];
		try (Connection lock = lockLog()) {
			Arrays.setAll(callbacks, (i) -> send.get().thenRun(callback));
		}
		assertThat(CompletableFuture.allOf(callbacks)).succeedsWithin(Duration.ofSeconds(10));
	}

	@Test
	void callbacksMayWaitForAStageThatAnotherThreadAskedFor() throws Exception {
		Broadcaster broadcaster = start("fastbus.shutdown-timeout=1s");
		CompletableFuture<CompletableFuture<String>> last = new CompletableFuture<>();
		CompletableFuture<?>[] callbacks = new CompletableFuture<?>[32];
		try (Connection lock = lockLog()) {
			Arrays.setAll(callbacks,
					(i) -> broadcaster.broadcast("orders", "m")
						.outcome()
						.thenRun(() -> last.join().join())
						.toCompletableFuture());
			last.complete(broadcaster.broadcast("orders", "last")
				.outcome()
				.thenApply(Outcome::toString)
				.toCompletableFuture());
		}
		assertThat(CompletableFuture.allOf(callbacks)).succeedsWithin(Duration.ofSeconds(10));
	}

	static class DeadLetters implements BroadcastErrorHandler {

		final CompletableFuture<Long> flushed = new CompletableFuture<>();

		private final Broadcaster broadcaster;

		DeadLetters(Broadcaster broadcaster) {
			this.broadcaster = broadcaster;
		}

		@Override
		public void handle(BroadcastFailure failure) {
			this.broadcaster.broadcast("dead", "queued " + failure.count());
			this.broadcaster.withMode(DeliveryMode.SYNC).broadcast("dead", "sync " + failure.count());
			this.flushed.complete(this.broadcaster.flush(TIMEOUT).pending());
		}

	}

}
