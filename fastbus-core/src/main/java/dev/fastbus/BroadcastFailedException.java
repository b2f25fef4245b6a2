package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * A {@code sync} broadcast was accepted but is not known to be stored.
 */
public final class BroadcastFailedException extends FastbusException {

	private static final long serialVersionUID = 1L;

	private final transient Outcome outcome;

	public BroadcastFailedException(Outcome outcome, @Nullable Throwable cause) {
		super("The broadcast is " + outcome + ((cause != null) ? ": " + cause.getMessage() : ""), cause);
		this.outcome = outcome;
	}

	/**
	 * Returns how the broadcast failed.
	 * @return {@link Outcome.Discarded}, which is safe to send again, or
	 * {@link Outcome.InDoubt}, which may then be stored twice unless it has an
	 * idempotency key
	 */
	public Outcome outcome() {
		return this.outcome;
	}

}
