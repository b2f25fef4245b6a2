package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.BroadcastFailure;
import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;

class PublishingFailureTests {

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	private final ScriptedLog log = new ScriptedLog();

	private final AtomicLong counted = new AtomicLong();

	private final List<BroadcastFailure> reported = new CopyOnWriteArrayList<>();

	@ParameterizedTest
	@ValueSource(strings = { "fine", "poison" })
	void outcomeIsPublishedOnceAlthoughEachStepFailsOnce(String first) throws Exception {
		AtomicBoolean full = new AtomicBoolean(true);
		SendContext context = context(() -> failOnce(full));

		MemoryQueue queue = new MemoryQueue(new Occupancy(context.settings().queue(), 0), Duration.ZERO,
				new LossNotices(), context.clock(), new Origin());
		WriterThread writer = new WriterThread("test", context, WritePolicy.of(DeliveryMode.RETRY, context.settings()),
				new FailingOnce(queue), new LossNotices());
		writer.start();
		try {
			for (String channel : List.of(first, "next")) {
				Unit unit = Units.of(channel);
				unit.setReceipt(new SettableReceipt(context.callbacks()));
				queue.offer(unit, 0);
				assertThat(unit.receipt().await(Duration.ofSeconds(10)) instanceof Outcome.Stored)
					.isEqualTo(!channel.equals("poison"));
			}
			assertThat(queue.beginFlush().await(Deadline.after(TIMEOUT))).isZero();
			assertThat(queue.status().messages()).isZero();
		}
		finally {
			queue.close();
			writer.close(new Outbox.Drain(Deadline.after(Duration.ZERO), Deadline.after(TIMEOUT)));
			writer.finish();
			context.outcomes().drain(Deadline.after(TIMEOUT));
		}
		assertThat(this.counted).hasValue(2);
		assertThat(this.reported)
			.hasSize(2 - (int) this.log.stored().stream().filter((entry) -> !entry.startsWith("lost")).count());
	}

	@Test
	void meterThatAlwaysThrowsStopsNoMode() {
		Outboxes outboxes = new Outboxes(context(() -> {
			throw new IllegalStateException("broken meter");
		}), List.of());
		outboxes.start();
		try {
			for (DeliveryMode mode : List.of(DeliveryMode.RETRY, DeliveryMode.SYNC)) {
				assertThat(outboxes.outbox(mode).accept(Units.of("m")).await(Duration.ofSeconds(10)))
					.isInstanceOf(Outcome.Stored.class);
			}
		}
		finally {
			outboxes.stop();
		}
	}

	private SendContext context(Runnable beforeCounting) {
		Limits limits = new Limits(100, 1 << 20);
		BroadcastSettings settings = new BroadcastSettings(limits, Duration.ZERO, limits, TIMEOUT, TIMEOUT,
				new BroadcastSettings.Retry(3, TIMEOUT, new Backoff(Duration.ofMillis(1), Duration.ofMillis(1))),
				TIMEOUT, TIMEOUT);
		BroadcastObserver observer = new BroadcastObserver() {

			@Override
			public void settled(DeliveryMode mode, Outcome outcome, long messages) {
				beforeCounting.run();
				PublishingFailureTests.this.counted.addAndGet(messages);
			}

		};
		return new SendContext(this.log, new Origin(), settings, MonotonicClock.SYSTEM, observer,
				new Outcomes(Bus.DEFAULT_NAME, () -> List.of(this.reported::add), observer, limits),
				new ReceiptCallbacks());
	}

	private static void failOnce(AtomicBoolean armed) {
		if (armed.getAndSet(false)) {
			throw new OutOfMemoryError("Simulated");
		}
	}

	private record FailingOnce(BatchSource source, AtomicBoolean before, AtomicBoolean after) implements BatchSource {

		FailingOnce(BatchSource source) {
			this(source, new AtomicBoolean(true), new AtomicBoolean(true));
		}

		@Override
		public Slice take(Limits limits, Deadline deadline) {
			return this.source.take(limits, deadline);
		}

		@Override
		public void wake() {
			this.source.wake();
		}

		@Override
		public void settle(List<Unit> units, Settlement settlement) {
			failOnce(this.before);
			this.source.settle(units, settlement);
			failOnce(this.after);
		}

	}

}
