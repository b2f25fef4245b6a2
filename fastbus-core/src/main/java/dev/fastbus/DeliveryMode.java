package dev.fastbus;

import java.util.Locale;

/**
 * What a return from {@link Broadcaster#broadcast(String, Object)} proves.
 */
public enum DeliveryMode {

	/**
	 * The message is committed. Concurrent callers share a commit; a failure is thrown.
	 */
	SYNC,

	/**
	 * The message is queued in memory. Transient failures are retried within bounds, then
	 * reported.
	 */
	RETRY,

	/**
	 * The message is queued in memory or already reported. The call never blocks, and the
	 * message gets one attempt.
	 */
	REPORT_AND_DISCARD,

	/**
	 * The message is in the local spool. It is forwarded for as long as that takes, also
	 * after a restart.
	 */
	STORE_AND_FORWARD;

	private final String label = name().toLowerCase(Locale.ROOT).replace('_', '-');

	/**
	 * Returns the mode as configuration and meters spell it.
	 * @return for example {@code report-and-discard}
	 */
	public String label() {
		return this.label;
	}

}
