package dev.fastbus;

import java.util.Objects;
import java.util.OptionalLong;

import org.jspecify.annotations.Nullable;

/**
 * Tells a receiver that it missed messages, or may have.
 */
public final class Gap {

	private final Reason reason;

	private final OptionalLong missed;

	private final Position position;

	public Gap(Reason reason, OptionalLong missed, Position position) {
		this.reason = Arguments.notNull(reason, "reason");
		this.missed = Arguments.notNull(missed, "missed count");
		this.position = Arguments.notNull(position, "position");
	}

	public Reason reason() {
		return this.reason;
	}

	/**
	 * Returns how many log entries were missed, on all channels.
	 * @return the count, if it is known
	 */
	public OptionalLong missed() {
		return this.missed;
	}

	/**
	 * Returns where delivery goes on. Resuming after it does not repeat this gap.
	 * @return the position just past the gap
	 */
	public Position position() {
		return this.position;
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof Gap that && this.reason == that.reason && this.missed.equals(that.missed)
				&& this.position.equals(that.position);
	}

	@Override
	public int hashCode() {
		return Objects.hash(this.reason, this.missed, this.position);
	}

	@Override
	public String toString() {
		return "Gap[" + this.reason + (this.missed.isPresent() ? ", missed " + this.missed.getAsLong() : "")
				+ ", resuming after " + this.position.sequence() + "]";
	}

	/**
	 * Why messages were missed. Later versions may add reasons.
	 */
	public enum Reason {

		/**
		 * Retention removed entries that the receiver had not read.
		 */
		EXPIRED,

		/**
		 * A sender discarded, or is in doubt about, messages on a matching channel.
		 */
		DISCARDED_BY_SENDER,

		/**
		 * The position is not in this log's history, as after a restore or a failover to
		 * a lagging replica. Delivery resumes at the earliest retained entry.
		 */
		LOG_RESET,

		/**
		 * The receiver could not decode the payload of one message, the one at the gap's
		 * position, and has passed over it.
		 */
		UNDECODABLE

	}

}
