package dev.fastbus.support;

import java.time.Instant;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Remembers how one recurring activity is doing, and logs each outage once, when it
 * begins and when it ends. Safe for concurrent use.
 */
public final class FailureTracker {

	private static final Logger logger = LoggerFactory.getLogger(FailureTracker.class);

	private final String activity;

	private volatile @Nullable LastFailure last;

	private volatile int failures;

	/**
	 * Creates a tracker.
	 * @param activity the subject of its log lines, such as "Trimming the log"
	 */
	public FailureTracker(String activity) {
		this.activity = activity;
	}

	/**
	 * Records a failed attempt.
	 * @param cause what it threw
	 * @return how many attempts in a row have failed
	 */
	public int failed(Throwable cause) {
		LastFailure failure = new LastFailure(cause, Instant.now(), true);
		int inARow;
		synchronized (this) {
			inARow = Math.min(this.failures, Integer.MAX_VALUE - 1) + 1;
			this.last = failure;
			this.failures = inARow;
		}
		if (inARow == 1) {
			logger.warn("{} failed, and is tried again: {}", this.activity, failure.message(),
					(cause instanceof ExpectedFailure) ? null : cause);
		}
		return inARow;
	}

	public void succeeded() {
		int failed = (this.failures > 0) ? reset() : 0;
		if (failed > 0) {
			logger.info("{} works again after {} failed attempts", this.activity, failed);
		}
	}

	/**
	 * Ends an outage without a success, because nobody wants the activity any more.
	 * @return how many attempts in a row had failed
	 */
	public synchronized int reset() {
		int failed = this.failures;
		LastFailure last = this.last;
		if (last != null && last.ongoing()) {
			this.last = new LastFailure(last.cause(), last.at(), false);
		}
		this.failures = 0;
		return failed;
	}

	public boolean isFailing() {
		return this.failures > 0;
	}

	/**
	 * Returns the last failure, unless a later attempt worked.
	 * @return the failure, or {@code null}
	 */
	public @Nullable LastFailure ongoing() {
		LastFailure last = this.last;
		return (last != null && last.ongoing()) ? last : null;
	}

	/**
	 * Returns the last failure, even if later attempts worked.
	 * @return the failure, or {@code null} if there never was one
	 */
	public @Nullable LastFailure last() {
		return this.last;
	}

}
