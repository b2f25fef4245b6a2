package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A writer's deadlines and pauses, all of which a shutdown shortens.
 */
final class WriterClock {

	private final Duration writeTimeout;

	private final CountDownLatch closed = new CountDownLatch(1);

	private volatile @Nullable Drain drain;

	WriterClock(Duration writeTimeout) {
		this.writeTimeout = writeTimeout;
	}

	void close(Drain drain) {
		this.drain = drain;
		this.closed.countDown();
	}

	@Nullable Drain drain() {
		return this.drain;
	}

	boolean attemptsAreOver() {
		Drain drain = this.drain;
		return drain != null && drain.attempts().hasPassed();
	}

	Deadline forAttempt() {
		Drain drain = this.drain;
		Deadline deadline = Deadline.after(this.writeTimeout);
		return (drain != null) ? deadline.earlier(drain.attempts()) : deadline;
	}

	Deadline forSettling() {
		return withinDrain(Deadline.after(this.writeTimeout));
	}

	Deadline withinDrain(Deadline deadline) {
		Drain drain = this.drain;
		return (drain != null) ? deadline.earlier(drain.end()) : deadline;
	}

	/**
	 * Waits between attempts. The start of a shutdown ends the wait, to try once more at
	 * once.
	 */
	void pauseAttempts(Deadline until) {
		Drain drain = this.drain;
		pause((drain != null) ? until.earlier(drain.attempts()) : until);
	}

	void pause(Deadline until) {
		try {
			if (this.drain == null) {
				var unused = this.closed.await(until.remainingNanos(), TimeUnit.NANOSECONDS);
			}
			else {
				TimeUnit.NANOSECONDS.sleep(withinDrain(until).remainingNanos());
			}
		}
		catch (InterruptedException ex) {
			// Only close() stops a writer: ending here would strand its messages.
		}
	}

}
