package dev.fastbus;

import java.time.Duration;
import java.time.Instant;

/**
 * The application event that says the database answers again after a
 * {@link ConnectionLostEvent}.
 */
public final class ConnectionRestoredEvent {

	private final Instant timestamp;

	private final Duration outage;

	public ConnectionRestoredEvent(Instant timestamp, Duration outage) {
		this.timestamp = Arguments.notNull(timestamp, "timestamp");
		this.outage = Arguments.notNull(outage, "outage");
	}

	public Instant timestamp() {
		return this.timestamp;
	}

	/**
	 * Returns the time since the loss was noticed.
	 * @return the time
	 */
	public Duration outage() {
		return this.outage;
	}

	@Override
	public String toString() {
		return "Connection restored at " + this.timestamp + " after " + this.outage;
	}

}
