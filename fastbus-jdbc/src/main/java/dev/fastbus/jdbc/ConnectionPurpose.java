package dev.fastbus.jdbc;

import java.time.Duration;

/**
 * A kind of work with connections of its own, so that no kind can starve another.
 */
public enum ConnectionPurpose {

	/**
	 * Appends and fences: one connection for each mode's writer, one for bulk loads and
	 * one for internal messages.
	 */
	WRITE(6),

	/** The instance's one live reader. */
	LIVE(1),

	/** Short look-ups, such as where a new subscription starts. */
	READ(2),

	/** Pages of the log for replays, each a bounded amount of work. */
	REPLAY(2),

	/** Searches for latest messages, which may go through the whole log. */
	HISTORY(2),

	/** Leases and positions of durable listeners. */
	DURABLE(2),

	/** Migration, retention, membership and other background work. */
	UPKEEP(2);

	private final int connections;

	ConnectionPurpose(int connections) {
		this.connections = connections;
	}

	public int connections() {
		return this.connections;
	}

	/**
	 * Tells whether a statement should run on once its caller has given up. Writes bound
	 * their own waits, and upkeep that is always too slow would otherwise never get done.
	 */
	public boolean finishesAbandonedWork() {
		return this == WRITE || this == UPKEEP;
	}

	/**
	 * Returns how long a call waits for a connection that is in use before it opens
	 * another. Two short background calls that happen to meet are no reason for one.
	 */
	Duration patience() {
		return (this == UPKEEP) ? Duration.ofMillis(50) : Duration.ZERO;
	}

}
