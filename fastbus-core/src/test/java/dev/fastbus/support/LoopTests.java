package dev.fastbus.support;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class LoopTests {

	private static final Duration LONG = Duration.ofDays(1);

	private final FailureTracker failures = new FailureTracker("Testing");

	private final AtomicInteger steps = new AtomicInteger();

	@Test
	void goesOnAfterAnErrorAndRemembersIt() {
		Error error = new OutOfMemoryError("injected");

		runToItsEnd(start(() -> {
			if (this.steps.incrementAndGet() < 3) {
				throw error;
			}
			return null;
		}));

		assertThat(this.steps).hasValue(3);
		assertThat(this.failures.last().cause()).isSameAs(error);
		assertThat(this.failures.last().ongoing()).isFalse();
	}

	@Test
	void goesOnWhenReportingAnErrorFailsToo() {
		runToItsEnd(start(() -> {
			if (this.steps.incrementAndGet() == 1) {
				throw new Error() {
					@Override
					public String toString() {
						throw new OutOfMemoryError("injected");
					}
				};
			}
			return null;
		}));

		assertThat(this.steps).hasValue(2);
	}

	@Test
	void strayInterruptDoesNotReachTheNextStep() {
		runToItsEnd(start(() -> {
			if (this.steps.incrementAndGet() == 1) {
				Thread.currentThread().interrupt();
				return Duration.ZERO;
			}
			assertThat(Thread.currentThread().isInterrupted()).isFalse();
			return null;
		}));

		assertThat(this.steps).hasValue(2);
		assertThat(this.failures.last()).isNull();
	}

	@Test
	void wakeEndsTheWaitAndStopEndsTheLoop() {
		Loop loop = start(() -> {
			this.steps.incrementAndGet();
			return LONG;
		});
		await().until(() -> this.steps.get() == 1);

		loop.wake();
		await().until(() -> this.steps.get() == 2);
		loop.stop();

		runToItsEnd(loop);
		assertThat(this.steps).hasValue(2);
	}

	@Test
	void abortInterruptsTheStepAndIsNoFailure() {
		Loop loop = start(() -> {
			this.steps.incrementAndGet();
			new CountDownLatch(1).await();
			return LONG;
		});
		await().until(() -> this.steps.get() == 1);

		loop.abort();

		runToItsEnd(loop);
		assertThat(this.failures.last()).isNull();
	}

	private Loop start(Loop.Step step) {
		return new Loop("test", this.failures, new Backoff(Duration.ofMillis(1), Duration.ofMillis(1)), step).start();
	}

	private static void runToItsEnd(Loop loop) {
		assertThat(loop.join(Deadline.after(Duration.ofSeconds(30)))).isTrue();
	}

}
