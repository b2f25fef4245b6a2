package dev.fastbus.support;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** A clock that stands still until a test moves it. */
public final class ManualClock implements MonotonicClock {

	// Far from the JVM's clock and about to overflow, so that mixing the two, or
	// comparing
	// readings and not their difference, shows.
	private final AtomicLong nanoTime = new AtomicLong(Long.MAX_VALUE - 1_000_000);

	@Override
	public long nanoTime() {
		return this.nanoTime.get();
	}

	public void advance(Duration duration) {
		this.nanoTime.addAndGet(duration.toNanos());
	}

}
