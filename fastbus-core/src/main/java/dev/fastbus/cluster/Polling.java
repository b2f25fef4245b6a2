package dev.fastbus.cluster;

import java.time.Duration;

/**
 * Paces the look-ups for an answer that usually comes at once, and may take long.
 */
final class Polling {

	private static final long SHORTEST_PAUSE_NANOS = 1_000_000;

	private Polling() {
	}

	/**
	 * Returns a pause that adds at most a quarter to the wait.
	 * @param start when the wait began, by the JVM's clock
	 */
	static Duration pauseAfter(long start) {
		return Duration.ofNanos(Math.max(SHORTEST_PAUSE_NANOS, (System.nanoTime() - start) / 4));
	}

}
