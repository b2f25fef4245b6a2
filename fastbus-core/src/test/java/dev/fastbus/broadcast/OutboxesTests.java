package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.Bus;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.BroadcastSettings.Retry;
import dev.fastbus.store.AppendResult;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

class OutboxesTests {

	private static final Duration TIMEOUT = Duration.ofSeconds(30);

	private static final Limits LIMITS = new Limits(100, 1 << 20);

	private final ScriptedLog log = new ScriptedLog();

	private final LastOutbox last = new LastOutbox();

	private Outboxes outboxes = outboxes(TIMEOUT);

	@AfterEach
	void stop() {
		this.outboxes.stop();
	}

	@Test
	void lossAfterAWriterHasEndedIsAnnouncedWhileOthersDrain() {
		this.last.whileDraining = () -> retry().acceptAndDiscard(Units.of("late"), DiscardReason.SHUTDOWN,
				new FastbusException("Its transaction committed during the shutdown"));
		this.outboxes.start();

		this.outboxes.stop();

		assertThat(this.log.stored()).containsExactly("lost [late]");
	}

	@Test
	void batchLeftInDoubtByAStopIsShutOutAfterTheNextStart() {
		this.outboxes = outboxes(Duration.ofMillis(200));
		this.outboxes.start();
		this.log.delayNextRequest();
		this.log.setDownAfterNextCall();
		Receipt first = retry().accept(Units.of("first"));
		await().until(() -> !this.log.calls().isEmpty());
		this.outboxes.stop();
		assertThat(first.await(TIMEOUT)).isEqualTo(new Outcome.InDoubt());

		this.log.setDown(false);
		this.outboxes.start();
		retry().accept(Units.of("second")).await(TIMEOUT);

		assertThat(this.log.deliverDelayed()).isInstanceOf(AppendResult.Fenced.class);
		assertThat(this.log.stored()).containsExactly("lost [first]", "second");
	}

	@Test
	void outboxWhoseStartFailsHalfWayIsStopped() {
		this.last.whileStarting = () -> {
			throw new OutOfMemoryError("unable to create native thread");
		};

		assertThatExceptionOfType(OutOfMemoryError.class).isThrownBy(this.outboxes::start);

		assertThat(this.last.steps).containsExactly("close", "finish");
	}

	private ModeOutbox retry() {
		return this.outboxes.outbox(DeliveryMode.RETRY);
	}

	private Outboxes outboxes(Duration shutdownTimeout) {
		BroadcastSettings settings = new BroadcastSettings(LIMITS, Duration.ZERO, LIMITS, Duration.ZERO, TIMEOUT,
				new Retry(10, TIMEOUT.multipliedBy(10), new Backoff(TIMEOUT, TIMEOUT)), shutdownTimeout, TIMEOUT);
		return new Outboxes(new SendContext(this.log, new Origin(), settings, MonotonicClock.SYSTEM,
				BroadcastObserver.NONE, new Outcomes(Bus.DEFAULT_NAME, List::of, BroadcastObserver.NONE, LIMITS),
				new ReceiptCallbacks()), List.of(this.last));
	}

	/** Takes each step after the outboxes in memory have. */
	private static final class LastOutbox implements Outbox {

		private final List<String> steps = new ArrayList<>();

		private Runnable whileStarting = () -> {
		};

		private Runnable whileDraining = () -> {
		};

		@Override
		public DeliveryMode mode() {
			return DeliveryMode.STORE_AND_FORWARD;
		}

		@Override
		public void start() {
			this.whileStarting.run();
		}

		@Override
		public Flush beginFlush() {
			return (deadline) -> 0;
		}

		@Override
		public Status status() {
			return Status.IDLE;
		}

		@Override
		public void close(Drain drain) {
			this.steps.add("close");
		}

		@Override
		public void awaitDrain() {
			this.whileDraining.run();
		}

		@Override
		public void finish() {
			this.steps.add("finish");
		}

	}

}
