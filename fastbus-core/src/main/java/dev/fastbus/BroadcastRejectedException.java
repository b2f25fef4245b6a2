package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * Nothing was accepted, so it is safe to send the same messages again.
 */
public final class BroadcastRejectedException extends FastbusException {

	private static final long serialVersionUID = 1L;

	private final Reason reason;

	public BroadcastRejectedException(Reason reason, String message, @Nullable Throwable cause) {
		super(message, cause);
		this.reason = reason;
	}

	public Reason reason() {
		return this.reason;
	}

	/**
	 * Why a call was rejected. Later versions may add reasons.
	 */
	public enum Reason {

		/**
		 * The queue or spool had no room within {@code fastbus.queue.max-wait}.
		 */
		QUEUE_FULL,

		/**
		 * The unit is larger than its queue, spool or transaction can ever hold.
		 */
		TOO_LARGE,

		/**
		 * The thread was interrupted while it waited for room.
		 */
		INTERRUPTED,

		/**
		 * The broadcaster is stopping or stopped.
		 */
		STOPPED,

		/**
		 * No spool is configured, or it could not be written.
		 */
		SPOOL_UNAVAILABLE,

		/**
		 * The current transaction cannot carry the message.
		 */
		TRANSACTION

	}

}
