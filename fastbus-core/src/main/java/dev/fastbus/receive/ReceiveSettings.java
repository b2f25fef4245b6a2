package dev.fastbus.receive;

import java.time.Duration;

import dev.fastbus.support.Backoff;

/**
 * The limits of receiving.
 *
 * @param pollInterval the longest pause between live reads
 * @param readTimeout the limit for one call to the log
 * @param shutdownTimeout how long a stop waits for handlers before it interrupts them
 * @param maxThreads the most handlers that run at once
 * @param bufferSize the bytes of heap for recent batches, and again for replayed pages
 */
public record ReceiveSettings(Duration pollInterval, Duration readTimeout, Duration shutdownTimeout, int maxThreads,
		long bufferSize) {

	static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

	long pageSize() {
		return Math.max(1, Math.min(this.bufferSize / 8, 1 << 20));
	}

}
