package dev.fastbus.jdbc;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

import dev.fastbus.support.Deadline;

/**
 * Lets short background calls follow one another on one connection. Two that happen to
 * meet are no reason for a second, but a long one must hold up nobody.
 */
final class BackgroundTurn {

	private static final Duration PATIENCE = Duration.ofMillis(50);

	// A durable listener that saves more often is busy, and worth a connection.
	private static final Duration OCCASIONAL = Duration.ofMillis(100);

	private boolean taken;

	private Deadline patienceEnds = Deadline.after(Duration.ZERO);

	private Deadline durableBusyUntil = this.patienceEnds;

	/**
	 * Waits briefly for the turn. The call goes ahead either way.
	 * @return whether {@link #release()} is owed
	 */
	synchronized boolean take(ConnectionPurpose purpose, Deadline deadline) {
		if (purpose == ConnectionPurpose.DURABLE) {
			boolean busy = !this.durableBusyUntil.hasPassed();
			this.durableBusyUntil = Deadline.after(OCCASIONAL);
			if (busy) {
				return false;
			}
		}
		Deadline limit = this.patienceEnds.earlier(Deadline.after(deadline.remaining().dividedBy(2)));
		try {
			while (this.taken && !limit.hasPassed()) {
				TimeUnit.NANOSECONDS.timedWait(this, limit.remainingNanos());
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
		if (this.taken) {
			return false;
		}
		this.patienceEnds = Deadline.after(PATIENCE);
		this.taken = true;
		return true;
	}

	synchronized void release() {
		this.taken = false;
		notifyAll();
	}

}
