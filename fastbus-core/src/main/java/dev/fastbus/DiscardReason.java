package dev.fastbus;

/**
 * Why an accepted message was not stored. Later versions may add reasons.
 */
public enum DiscardReason {

	/**
	 * A write failed in a way that may pass, and the mode allows only one attempt.
	 */
	WRITE_FAILED,

	/**
	 * Every attempt allowed by {@code fastbus.retry.max-attempts} failed.
	 */
	RETRIES_EXHAUSTED,

	/**
	 * {@code fastbus.retry.timeout} passed, or a {@code sync} message was still unsent
	 * after {@code fastbus.write-timeout}.
	 */
	TIMED_OUT,

	/**
	 * The database refused this message's content, for example through a constraint.
	 */
	REFUSED,

	/**
	 * A write failed in a way that trying again won't mend, such as a wrong password.
	 */
	PERMANENT_ERROR,

	/**
	 * The queue had no room, and the caller could not be made to wait or be told.
	 */
	QUEUE_FULL,

	/**
	 * The thread of a {@code sync} call was interrupted before the message was sent.
	 */
	INTERRUPTED,

	/**
	 * The broadcaster stopped first.
	 */
	SHUTDOWN,

	/**
	 * The transaction that held the message rolled back. This is no failure: it reaches
	 * no error handler, meter or receiver.
	 */
	ROLLED_BACK,

	/**
	 * The log was not as the message's {@link ExpectedSequence} said.
	 */
	UNEXPECTED_SEQUENCE,

	/**
	 * An earlier message of the same bulk failed, and the bulk halted.
	 */
	HALTED,

	/**
	 * The message's part of the spool is unreadable.
	 */
	SPOOL_DAMAGED

}
