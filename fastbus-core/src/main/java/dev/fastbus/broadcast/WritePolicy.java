package dev.fastbus.broadcast;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.broadcast.BroadcastSettings.Retry;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * How long a writer persists: all that tells the modes apart once a message is accepted.
 *
 * @param mode the mode
 * @param retry the bounds that {@code retry} mode keeps to, the timeout of {@code sync},
 * and the pauses of every mode
 * @param halts whether nothing may be stored after the first failure
 */
public record WritePolicy(DeliveryMode mode, Retry retry, boolean halts) {

	public static WritePolicy of(DeliveryMode mode, BroadcastSettings settings) {
		Retry retry = (mode == DeliveryMode.SYNC) ? new Retry(1, settings.writeTimeout(), settings.retry().backoff())
				: settings.retry();
		return new WritePolicy(mode, retry, false);
	}

	/**
	 * Tells whether units outlive the process, so that giving up on them is never needed.
	 */
	boolean isDurable() {
		return this.mode == DeliveryMode.STORE_AND_FORWARD;
	}

	/**
	 * Tells whether receivers must be told of a loss, because the caller has moved on.
	 */
	boolean givesNotice() {
		return this.mode != DeliveryMode.SYNC;
	}

	/**
	 * Returns why to give up after a failed attempt, or {@code null} to try again.
	 */
	@Nullable DiscardReason giveUp(LogException.Kind failure, int attempts) {
		if (isDurable()) {
			return null;
		}
		if (!failure.isRetryable()) {
			return DiscardReason.PERMANENT_ERROR;
		}
		if (this.mode != DeliveryMode.RETRY) {
			return DiscardReason.WRITE_FAILED;
		}
		return (attempts >= this.retry.maxAttempts()) ? DiscardReason.RETRIES_EXHAUSTED : null;
	}

	boolean hasTimedOut(Unit unit, long nanoTime) {
		return timesOut() && nanoTime - unit.acceptedAt() >= this.retry.timeout().toNanos();
	}

	/**
	 * Returns the end of a wait, or the moment when a unit times out if that is earlier.
	 */
	Deadline withinTimeout(Deadline end, Unit unit) {
		return timesOut() ? end.earlier(new Deadline(end.clock(), unit.acceptedAt()).plus(this.retry.timeout())) : end;
	}

	String describeTimeout() {
		return ((this.mode == DeliveryMode.SYNC) ? "fastbus.write-timeout" : "fastbus.retry.timeout") + " ("
				+ this.retry.timeout().toMillis() + "ms)";
	}

	private boolean timesOut() {
		return this.mode == DeliveryMode.RETRY || this.mode == DeliveryMode.SYNC;
	}

}
