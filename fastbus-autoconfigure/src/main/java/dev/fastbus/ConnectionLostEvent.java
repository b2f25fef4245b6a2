package dev.fastbus;

import java.time.Instant;

/**
 * The application event that says fastbus has lost its database. It alternates with
 * {@link ConnectionRestoredEvent}. It is no sign that a message was lost: outcomes and
 * gaps tell that.
 */
public final class ConnectionLostEvent {

	private final Instant timestamp;

	private final FastbusException cause;

	public ConnectionLostEvent(Instant timestamp, FastbusException cause) {
		this.timestamp = Arguments.notNull(timestamp, "timestamp");
		this.cause = Arguments.notNull(cause, "cause");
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
