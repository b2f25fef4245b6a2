package dev.fastbus.support;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Exponential pauses between attempts, with jitter so that instances don't retry in step.
 *
 * @param initial the longest first pause
 * @param max the longest pause of all
 */
public record Backoff(Duration initial, Duration max) {

	public Duration after(int failedAttempts) {
		return after(failedAttempts, ThreadLocalRandom.current().nextDouble());
	}

	/**
	 * Returns a pause from the upper half of the range for an attempt.
	 * @param failedAttempts how many attempts have failed, from 1
	 * @param jitter from 0 for the shortest pause to 1 for the longest
	 * @return the pause
	 */
	public Duration after(int failedAttempts, double jitter) {
		double longest = Math.min(Math.scalb((double) this.initial.toNanos(), failedAttempts - 1),
				(double) this.max.toNanos());
		return Duration.ofNanos((long) (longest * (1 + jitter) / 2));
	}

}
