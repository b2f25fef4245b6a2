package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.log.Backoff;
import dev.fastbus.log.LogException;
import dev.fastbus.receive.ReceiveStatus.Failure;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Paces the attempts of one activity that never gives up, and logs each outage once.
 */
final class Retries {

	static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

	private static final Logger logger = LoggerFactory.getLogger(Retries.class);

	private final String activity;

	private final AtomicInteger failures = new AtomicInteger();

	private volatile @Nullable Failure lastFailure;

	Retries(String activity) {
		this.activity = activity;
	}

	/**
	 * Records a failed attempt.
	 * @param cause what it threw
	 * @return how long to pause before the next
	 */
	Duration failed(Throwable cause) {
		boolean expected = cause instanceof LogException;
		String message = expected ? String.valueOf(cause.getMessage()) : cause.toString();
		this.lastFailure = new Failure(Instant.now(), message);
		int failures = this.failures.incrementAndGet();
		if (failures == 1) {
			logger.warn("{} failed, and is retried until it works: {}", this.activity, message,
					expected ? null : cause);
		}
		return BACKOFF.after(failures);
	}

	void succeeded() {
		int failures = this.failures.getAndSet(0);
		if (failures > 0) {
			logger.info("{} works again after {} failed attempts", this.activity, failures);
		}
	}

	void abandoned() {
		this.failures.set(0);
	}

	boolean isFailing() {
		return this.failures.get() > 0;
	}

	@Nullable Failure lastFailure() {
		return this.lastFailure;
	}

	/**
	 * Sleeps. An interrupt ends the sleep and is kept.
	 * @param duration how long
	 */
	static void pause(Duration duration) {
		try {
			TimeUnit.NANOSECONDS.sleep(duration.toNanos());
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
	}

}
