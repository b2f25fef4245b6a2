package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;

import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

class MemoryQueueTests {

	private static final Limits LIMITS = new Limits(10, 1000);

	private static final Settlement STORED = new Settlement(new Outcome.Stored(Position.of(1, 1), false), null);

	private final MemoryQueue queue = new MemoryQueue(new Occupancy(LIMITS, 0), Duration.ZERO, new LossNotices(),
			MonotonicClock.SYSTEM, new Origin());

	@Test
	void flushRightAfterTheLastMessageNeverMissesItsAcknowledgement() throws Exception {
		Thread writer = new Thread(() -> {
			while (!this.queue.isClosed()) {
				BatchSource.Slice slice = this.queue.take(LIMITS, Deadline.after(Duration.ofHours(1)));
				if (slice != null) {
					this.queue.settle(slice.units(), STORED);
				}
			}
		});
		writer.start();
		ReceiptCallbacks callbacks = new ReceiptCallbacks();
		try {
			for (int round = 0; round < 100_000; round++) {
				Unit unit = Units.of("orders");
				unit.setReceipt(new SettableReceipt(callbacks));
				this.queue.offer(unit, 0);
				Deadline deadline = Deadline.after(Duration.ofSeconds(30));
				assertThat(this.queue.beginFlush().await(deadline)).isZero();
				assertThat(deadline.hasPassed()).as("woken rather than timed out").isFalse();
				assertThat(unit.receipt().await(Duration.ZERO)).isEqualTo(STORED.outcome());
			}
		}
		finally {
			this.queue.close();
			this.queue.wake();
			writer.join();
		}
	}

	@Test
	void unitThatWasReportedAsWithdrawnIsNotWrittenAlthoughItsReceiptFailed() throws Exception {
		Unit unit = Units.of("orders");
		this.queue.offer(unit, 0);
		Outcomes outcomes = new Outcomes(Bus.DEFAULT_NAME, List::of, BroadcastObserver.NONE, LIMITS);
		Publication discarded = new Publication(DeliveryMode.SYNC, List.of(unit),
				Settlement.discarded(DiscardReason.INTERRUPTED, new FastbusException("Interrupted")))
			.releaseBy((units, settlement) -> {
				throw new OutOfMemoryError("Simulated");
			});

		assertThatExceptionOfType(OutOfMemoryError.class)
			.isThrownBy(() -> this.queue.withdraw(unit, discarded, outcomes));

		assertThat(outcomes.notStored()).isOne();
		assertThat(this.queue.take(LIMITS, Deadline.after(Duration.ZERO))).isNull();
	}

	@Test
	void laterMessagesDoNotExtendAFlush() throws Exception {
		this.queue.offer(Units.of("before"), 0);
		Outbox.Flush flush = this.queue.beginFlush();
		this.queue.offer(Units.of("after"), 0);
		Deadline now = Deadline.after(Duration.ZERO);
		assertThat(flush.await(now)).isOne();
		this.queue.settle(this.queue.take(LIMITS, now).units().subList(0, 1), STORED);
		assertThat(flush.await(now)).isZero();
		assertThat(this.queue.status().messages()).isOne();
	}

}
