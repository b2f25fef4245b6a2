package dev.fastbus.jdbc;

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
	 * Tells whether even an idle instance makes such calls now and then. Those purposes
	 * keep their own limits, and share their idle connections.
	 */
	boolean isBackground() {
		return this == DURABLE || this == UPKEEP;
	}

}
