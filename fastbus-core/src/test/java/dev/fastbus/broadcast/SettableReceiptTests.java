package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

import dev.fastbus.Outcome;
import dev.fastbus.Position;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class SettableReceiptTests {

	private static final Outcome STORED = new Outcome.Stored(Position.of(7, -3), false);

	private final ReceiptCallbacks callbacks = new ReceiptCallbacks();

	private final SettableReceipt receipt = new SettableReceipt(this.callbacks);

	@Test
	void outcomeReachesThoseWhoAskedBeforeAndAfter() {
		List<Outcome> heard = new ArrayList<>();
		this.receipt.onSettled(heard::add);
		assertThat(heard).isEmpty();
		this.receipt.settleStored(7, -3);
		this.receipt.onSettled(heard::add);
		assertThat(heard).containsExactly(STORED, STORED);
	}

	@Test
	void storedMessageStaysStored() {
		this.receipt.settleStored(7, -3);
		this.receipt.settle(new Outcome.InDoubt(), new IllegalStateException());
		assertThat(this.receipt.await(Duration.ZERO)).isEqualTo(STORED);
		assertThat(this.receipt.cause()).isNull();
	}

	@Test
	void firstFailureStaysTheOutcome() {
		Throwable cause = new IllegalStateException();
		this.receipt.settle(new Outcome.InDoubt(), cause);
		this.receipt.settle(STORED, null);
		this.receipt.settleStored(7, -3);
		assertThat(this.receipt.await(Duration.ZERO)).isEqualTo(new Outcome.InDoubt());
		assertThat(this.receipt.cause()).isSameAs(cause);
	}

	@Test
	void askingWhileItIsSettledMissesNothing() {
		List<SettableReceipt> receipts = Stream.generate(() -> new SettableReceipt(this.callbacks))
			.limit(100_000)
			.toList();
		AtomicInteger heard = new AtomicInteger();
		CompletableFuture<Void> settling = CompletableFuture
			.runAsync(() -> receipts.forEach((each) -> each.settleStored(7, -3)), (task) -> new Thread(task).start());
		receipts.forEach((each) -> each.onSettled((outcome) -> heard.incrementAndGet()));
		settling.join();
		assertThat(heard).hasValue(receipts.size());
	}

}
