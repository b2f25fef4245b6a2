package dev.fastbus.jetstream;

import java.time.Duration;
import java.time.Instant;

import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The clock of the bucket's server, carried forward on this process's monotonic one. So
 * no lease, age or time to live depends on the instances' clocks.
 */
final class ServerClock {

	private final Bucket bucket;

	private volatile @Nullable Reading reading;

	ServerClock(Bucket bucket) {
		this.bucket = bucket;
	}

	/**
	 * Reads the clock again. The earlier reading stays if it was more exact and agrees.
	 */
	void synchronize(Deadline deadline) {
		long start = System.nanoTime();
		Instant time = this.bucket.readClock(deadline);
		long end = System.nanoTime();
		Reading old = this.reading;
		if (old == null || old.doubtNanos() > end - start || old.at(end).isAfter(time.plusNanos(end - start))
				|| old.at(end).plusNanos(old.doubtNanos()).isBefore(time)) {
			this.reading = new Reading(time, end, end - start);
		}
	}

	/** Returns a time that the clock has reached. */
	Instant now() {
		return reading().at(System.nanoTime());
	}

	/** Returns how far past {@link #now()} the clock may be. */
	Duration doubt() {
		return Duration.ofNanos(reading().doubtNanos());
	}

	/** Returns how far the clock is ahead of this process's. */
	long leadMillis() {
		return now().toEpochMilli() - System.currentTimeMillis();
	}

	private Reading reading() {
		Reading reading = this.reading;
		if (reading == null) {
			throw Failures.unsent("the database is not ready yet");
		}
		return reading;
	}

	private record Reading(Instant time, long nanoTime, long doubtNanos) {

		Instant at(long nanoTime) {
			return this.time.plusNanos(nanoTime - this.nanoTime);
		}

	}

}
