package dev.fastbus.support;

import java.time.Duration;

/**
 * A moment on a monotonic clock.
 *
 * @param clock the clock
 * @param nanoTime its reading at that moment
 */
public record Deadline(MonotonicClock clock, long nanoTime) {

	// Far enough to mean "never", near enough that differences don't overflow.
	private static final Duration LONGEST = Duration.ofDays(36_500);

	/**
	 * Returns a deadline on the JVM's clock, for a thread that really waits.
	 * @param timeout how long from now
	 * @return the deadline
	 */
	public static Deadline after(Duration timeout) {
		return MonotonicClock.SYSTEM.after(timeout);
	}

	/**
	 * Returns a later moment.
	 * @param duration how much later; a negative one counts as zero
	 * @return the moment
	 */
	public Deadline plus(Duration duration) {
		return new Deadline(this.clock, this.nanoTime + nanosOf(duration));
	}

	static long nanosOf(Duration duration) {
		return duration.isNegative() ? 0 : ((duration.compareTo(LONGEST) < 0) ? duration : LONGEST).toNanos();
	}

	public long remainingNanos() {
		return Math.max(0, this.nanoTime - this.clock.nanoTime());
	}

	public Duration remaining() {
		return Duration.ofNanos(remainingNanos());
	}

	public boolean hasPassed() {
		return remainingNanos() == 0;
	}

	/**
	 * Picks the earlier of two moments.
	 * @param other a moment on the same clock
	 * @return this or the other
	 */
	public Deadline earlier(Deadline other) {
		return (this.nanoTime - other.nanoTime <= 0) ? this : other;
	}

}
