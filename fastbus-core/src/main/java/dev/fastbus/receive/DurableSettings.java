package dev.fastbus.receive;

import java.time.Duration;
import java.util.function.Function;

import dev.fastbus.BusSetting.OnFailure;
import dev.fastbus.support.Backoff;

/**
 * How durable listeners run.
 *
 * @param lease how long an owner that has gone silent keeps a listener
 * @param policies gives the policy for a listener's name
 */
public record DurableSettings(Duration lease, Function<String, Policy> policies) {

	private static final Duration LONGEST_TICK = Duration.ofSeconds(1);

	// Between renewals, and between a standby's attempts to take over.
	Duration tick() {
		Duration third = this.lease.dividedBy(3);
		return (third.compareTo(LONGEST_TICK) < 0) ? third : LONGEST_TICK;
	}

	/**
	 * What to do about a call that throws.
	 *
	 * @param maxAttempts the most calls for one entry
	 * @param backoff the pauses between them
	 * @param onFailure what to do after the last
	 * @param maxDeadLetters how many dead letters it may have before it stops instead
	 * @param maxCrashes how many owners may vanish at one position before it stops
	 */
	public record Policy(int maxAttempts, Backoff backoff, OnFailure onFailure, int maxDeadLetters, int maxCrashes) {
	}

}
