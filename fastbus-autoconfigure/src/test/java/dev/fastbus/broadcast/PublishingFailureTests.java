package dev.fastbus.broadcast;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.BroadcastFailure;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;

class PublishingFailureTests extends BroadcastTestCase {

	private final AtomicLong counted = new AtomicLong();

	private final List<BroadcastFailure> reported = new CopyOnWriteArrayList<>();

	@ParameterizedTest
	@ValueSource(strings = { "fine", "poison" })
	void outcomeIsPublishedOnceAlthoughEachStepFailsOnce(String payload) throws Exception {
		AtomicBoolean full = new AtomicBoolean(true);
		SendContext context = context(() -> failOnce(full));
		refusePayloadsWith("poison");
		MemoryQueue queue = new MemoryQueue(context.settings().queue(), Duration.ZERO, new LossNotices());
		WriterThread writer = new WriterThread("test", context, WritePolicy.of(DeliveryMode.RETRY, context.settings()),
				new FailingOnce(queue), new LossNotices());
		writer.start();
		try {
			for (String text : List.of(payload, "next")) {
				Unit unit = unit(text);
				unit.setReceipt(new SettableReceipt(context.callbacks()));
				queue.offer(unit, 0);
				assertThat(unit.receipt().await(Duration.ofSeconds(10)) instanceof Outcome.Stored)
					.isEqualTo(!text.equals("poison"));
			}
			assertThat(queue.beginFlush().await(Deadline.after(TIMEOUT))).isZero();
			assertThat(queue.status().messages()).isZero();
		}
		finally {
			queue.close();
			writer.close(new Outbox.Drain(Deadline.after(Duration.ZERO), Deadline.after(TIMEOUT)));
			writer.finish();
			context.failures().drain(Deadline.after(TIMEOUT));
		}
		assertThat(this.counted).hasValue(2);
		assertThat(this.reported).hasSize(2 - stored().size());
	}

	@Test
	void meterThatAlwaysThrowsStopsNoMode() {
		Outboxes outboxes = new Outboxes(context(() -> {
			throw new IllegalStateException("broken meter");
		}), List.of());
		outboxes.start();
		try {
			for (DeliveryMode mode : List.of(DeliveryMode.RETRY, DeliveryMode.SYNC)) {
				assertThat(outboxes.outbox(mode).accept(unit("m")).await(Duration.ofSeconds(10)))
					.isInstanceOf(Outcome.Stored.class);
			}
		}
		finally {
			outboxes.stop();
		}
	}

	private SendContext context(Runnable beforeCounting) {
		start();
		SendContext real = this.instance.bus().outboxes().context();
		BroadcastObserver observer = new BroadcastObserver() {

			@Override
			public void settled(DeliveryMode mode, Outcome outcome, long messages) {
				beforeCounting.run();
				PublishingFailureTests.this.counted.addAndGet(messages);
			}

		};
		return new SendContext(real.log(), real.settings(), observer,
				new Outcomes(() -> List.of(this.reported::add), observer, real.settings().queue()),
				real.callbacks());
	}

	private static Unit unit(String text) {
		return new Unit(
				List.of(new LogMessage("orders", text.getBytes(StandardCharsets.UTF_8), Map.of(), LogMessage.NEVER)),
				true, Unit.Conditions.NONE);
	}

	private static void failOnce(AtomicBoolean armed) {
		if (armed.getAndSet(false)) {
			throw new OutOfMemoryError("Simulated");
		}
	}

	private record FailingOnce(BatchSource backlog, AtomicBoolean before, AtomicBoolean after) implements BatchSource {

		FailingOnce(BatchSource backlog) {
			this(backlog, new AtomicBoolean(true), new AtomicBoolean(true));
		}

		@Override
		public Slice take(Limits limits, Deadline deadline) {
			return this.backlog.take(limits, deadline);
		}

		@Override
		public void wake() {
			this.backlog.wake();
		}

		@Override
		public void settle(List<Unit> units, Settlement settlement) {
			failOnce(this.before);
			this.backlog.settle(units, settlement);
			failOnce(this.after);
		}

	}

}
