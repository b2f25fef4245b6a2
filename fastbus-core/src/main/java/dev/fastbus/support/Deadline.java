package dev.fastbus.support;

import java.time.Duration;

/**
 * A moment on the monotonic clock.
 *
 * @param nanoTime its value of {@link System#nanoTime()}
 */
public record Deadline(long nanoTime) {

	// Far enough to mean "never", near enough that differences don't overflow.
	private static final Duration LONGEST = Duration.ofDays(36_500);

	public static Deadline after(Duration timeout) {
		if (timeout.isNegative()) {
			return new Deadline(System.nanoTime());
		}
		return new Deadline(System.nanoTime() + ((timeout.compareTo(LONGEST) < 0) ? timeout : LONGEST).toNanos());
	}

	public long remainingNanos() {
		return Math.max(0, this.nanoTime - System.nanoTime());
	}

	public Duration remaining() {
		return Duration.ofNanos(remainingNanos());
	}

	public boolean hasPassed() {
		return remainingNanos() == 0;
	}

	public Deadline earlier(Deadline other) {
		return (this.nanoTime - other.nanoTime <= 0) ? this : other;
	}

}
