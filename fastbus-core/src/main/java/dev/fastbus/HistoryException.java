package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * Thrown by {@link BroadcastHistory} in place of an incomplete answer.
 */
public final class HistoryException extends FastbusException {

	private static final long serialVersionUID = 1L;

	private final Reason reason;

	public HistoryException(Reason reason, String message, @Nullable Throwable cause) {
		super(message, cause);
		this.reason = Arguments.notNull(reason, "reason");
	}

	public Reason reason() {
		return this.reason;
	}

	/**
	 * Why there is no complete answer. Later versions may add reasons.
	 */
	public enum Reason {

		/** The replay was cancelled, or the thread interrupted. */
		CANCELLED,

		/** The database stayed away too long, or refused the read. */
		UNAVAILABLE,

		/** Retention has passed the position or time asked about. */
		EXPIRED,

		/** A position that the call depends on is not in this log's history. */
		LOG_RESET,

		/** The latest messages exceed a limit. */
		TOO_LARGE

	}

}
