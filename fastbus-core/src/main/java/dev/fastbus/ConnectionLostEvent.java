package dev.fastbus;

import java.time.Instant;

/**
 * The application event that says fastbus has lost its database. It alternates with
 * {@link ConnectionRestoredEvent}. It is no sign that a message was lost: outcomes and
 * gaps tell that.
 */
public final class ConnectionLostEvent {

	private final String bus;

	private final Instant timestamp;

	private final FastbusException cause;

	public ConnectionLostEvent(Instant timestamp, FastbusException cause) {
		this(Bus.DEFAULT_NAME, timestamp, cause);
	}

	public ConnectionLostEvent(String bus, Instant timestamp, FastbusException cause) {
		this.bus = Arguments.notNull(bus, "bus");
		this.timestamp = Arguments.notNull(timestamp, "timestamp");
		this.cause = Arguments.notNull(cause, "cause");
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
	 * Returns the failure that revealed the loss.
	 * @return the failure
	 */
	public FastbusException cause() {
		return this.cause;
	}

	@Override
	public String toString() {
		return "Connection lost at " + this.timestamp + ": " + this.cause.getMessage();
	}

}
