package dev.fastbus.spool;

import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.MonotonicClock;

/**
 * Says how long the records appended since the writer last looked may wait for more. The
 * spool's lock guards it.
 */
final class Linger {

	private final MonotonicClock clock;

	private final Limits batch;

	private final long nanos;

	private long messages;

	private long bytes;

	private long until;

	Linger(BroadcastSettings settings, MonotonicClock clock) {
		this.clock = clock;
		this.batch = settings.batch();
		this.nanos = settings.linger().toNanos();
	}

	void add(int messages, int bytes) {
		if (this.nanos > 0) {
			if (this.messages == 0) {
				this.until = this.clock.nanoTime() + this.nanos;
			}
			this.messages += messages;
			this.bytes += bytes;
		}
	}

	long nanosLeft(long pending) {
		// Anything older has had its wait.
		boolean waits = this.messages == pending && this.batch.allow(this.messages + 1, this.bytes + 1);
		return waits ? this.until - this.clock.nanoTime() : 0;
	}

	void end() {
		this.until = this.clock.nanoTime();
	}

	void reset() {
		this.messages = 0;
		this.bytes = 0;
	}

}
