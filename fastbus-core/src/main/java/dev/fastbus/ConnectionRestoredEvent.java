package dev.fastbus;

import java.time.Duration;
import java.time.Instant;

/**
 * The application event that says the database answers again after a
 * {@link ConnectionLostEvent}.
 */
public final class ConnectionRestoredEvent {

	private final String bus;

	private final Instant timestamp;

	private final Duration outage;

	public ConnectionRestoredEvent(Instant timestamp, Duration outage) {
		this(Bus.DEFAULT_NAME, timestamp, outage);
	}

	public ConnectionRestoredEvent(String bus, Instant timestamp, Duration outage) {
		this.bus = Arguments.notNull(bus, "bus");
		this.timestamp = Arguments.notNull(timestamp, "timestamp");
		this.outage = Arguments.notNull(outage, "outage");
	}

	/**
	 * Says whose database it is.
	 * @return the name of the bus
	 * @since 0.2.0
	 */
	public String bus() {
		return this.bus;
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
