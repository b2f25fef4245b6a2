package dev.fastbus.support;

import java.time.Duration;

/**
 * Measures how much time passes, whatever happens to the time of day. A bus has one and
 * hands it to its parts, so that a test can step them through hours without waiting.
 */
@FunctionalInterface
public interface MonotonicClock {

	/** The clock of the JVM. */
	MonotonicClock SYSTEM = System::nanoTime;

	/**
	 * Reads the clock.
	 * @return nanoseconds from an arbitrary origin, so that only differences mean
	 * anything
	 */
	long nanoTime();

	static long later(long reading, long other) {
		return (reading - other >= 0) ? reading : other;
	}

	static long earlier(long reading, long other) {
		return (reading - other <= 0) ? reading : other;
	}

	default Deadline now() {
		return new Deadline(this, nanoTime());
	}

	default Deadline after(Duration timeout) {
		return new Deadline(this, nanoTime() + Deadline.nanosOf(timeout));
	}

}
