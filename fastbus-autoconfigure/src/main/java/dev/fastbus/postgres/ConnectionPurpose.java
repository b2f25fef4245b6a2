package dev.fastbus.postgres;

/**
 * A kind of work with connections of its own, so that no kind can starve another.
 */
enum ConnectionPurpose {

	/**
	 * Appends and fences: one connection for each mode's writer, and one for bulk loads.
	 */
	WRITE(5),

	/** The instance's one live reader. */
	LIVE(1),

	/** Replays and history. */
	READ(2),

	/** Leases and positions of durable listeners. */
	DURABLE(2),

	/** Migration, retention and other background work. */
	UPKEEP(2);

	private final int connections;

	ConnectionPurpose(int connections) {
		this.connections = connections;
	}

	int connections() {
		return this.connections;
	}

}
