package dev.fastbus.retention;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Shortens the pause between trims while each removes a lot. A database reuses what small
 * trims free almost at once. Its vacuum falls behind trims of gigabytes, whose pages have
 * long left its memory, and the files then keep growing.
 */
final class TrimPace {

	private static final double BYTES_PER_TRIM = 128 * 1024 * 1024;

	private static final double SHORTEST_MILLIS = 1000;

	private final Duration longest;

	private Duration pause;

	TrimPace(Duration longest) {
		this.longest = longest;
		this.pause = longest;
	}

	/** Returns the pause after a trim that removed so many bytes. */
	Duration after(long bytes) {
		// It grows slowly, since another instance may just have trimmed.
		double factor = Math.min(2, BYTES_PER_TRIM / (double) bytes);
		long millis = (long) Math.max(SHORTEST_MILLIS, factor * (double) TimeUnit.MILLISECONDS.convert(this.pause));
		this.pause = (millis < TimeUnit.MILLISECONDS.convert(this.longest)) ? Duration.ofMillis(millis) : this.longest;
		return this.pause;
	}

}
