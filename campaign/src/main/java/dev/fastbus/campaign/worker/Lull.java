package dev.fastbus.campaign.worker;

import java.time.Duration;

/**
 * Keeps a worker's {@code sync} senders quiet after a failure. A later batch would shut
 * out a late attempt through its tickets; while the writer is quiet, only the fence does.
 */
final class Lull {

	private static final Duration LENGTH = Duration.ofMillis(700);

	private volatile long end = System.nanoTime();

	void begin() {
		this.end = System.nanoTime() + LENGTH.toNanos();
	}

	void awaitEnd() {
		Load.pause(this.end - System.nanoTime());
	}

}
