package dev.fastbus.broadcast;

import java.time.Duration;

import dev.fastbus.support.Backoff;

/**
 * The validated settings for sending.
 *
 * @param batch how much goes into one write
 * @param linger how long a batch that isn't full waits for more
 * @param queue how much one mode may hold, counting the batch in flight
 * @param maxWait how long a call waits for room
 * @param writeTimeout the bound on one attempt
 * @param retry the bounds on attempts in {@code retry} mode
 * @param shutdownTimeout the bound on the drain
 * @param idempotencyWindow how long a stored key refuses repeats
 */
public record BroadcastSettings(Limits batch, Duration linger, Limits queue, Duration maxWait, Duration writeTimeout,
		Retry retry, Duration shutdownTimeout, Duration idempotencyWindow) {

	/**
	 * The most that fits one row of the log with room to spare, even when read as text.
	 */
	public static final long MAX_UNIT_BYTES = 256L * 1024 * 1024;

	/**
	 * Returns the most that one unit may hold, in any mode.
	 * @return the limits
	 */
	public Limits unit() {
		return new Limits(this.queue.messages(), Math.min(this.queue.bytes(), MAX_UNIT_BYTES));
	}

	/**
	 * A bound by count and by size.
	 *
	 * @param messages the most messages
	 * @param bytes the most bytes of payloads and headers
	 */
	public record Limits(int messages, long bytes) {

		public boolean allow(long messages, long bytes) {
			return messages <= this.messages && bytes <= this.bytes;
		}

	}

	/**
	 * The bounds on attempts.
	 *
	 * @param maxAttempts the most attempts
	 * @param timeout how long after acceptance the last attempt may start
	 * @param backoff the pauses between attempts
	 */
	public record Retry(int maxAttempts, Duration timeout, Backoff backoff) {
	}

}
