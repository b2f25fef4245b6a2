package dev.fastbus.receive;

import dev.fastbus.store.DurableStore.Progress;

/**
 * Commits a durable listener's writes together with its position.
 */
public interface ListenerTransactions {

	/** For a store that the application's transactions cannot reach. */
	ListenerTransactions NONE = (call, progress) -> Result.UNAVAILABLE;

	/**
	 * Makes a call in a new transaction, whose last step saves its progress. Any
	 * exception but a {@link NotBegunException} counts as the call's, and leaves open
	 * whether the transaction committed.
	 * @param call calls the listener
	 * @param progress what to save
	 * @return what happened
	 */
	Result run(Runnable call, Progress progress);

	/**
	 * What became of a call.
	 */
	enum Result {

		/** Its writes and the position are committed. */
		COMMITTED,

		/** The progress was refused, so nothing is committed. */
		FENCED,

		/** It was not made, because no transaction can include the position. */
		UNAVAILABLE

	}

	/**
	 * Says that no transaction could be begun, so the listener was not called.
	 */
	final class NotBegunException extends RuntimeException {

		private static final long serialVersionUID = 1L;

		public NotBegunException(Throwable cause) {
			super(cause.getMessage(), cause);
		}

	}

}
