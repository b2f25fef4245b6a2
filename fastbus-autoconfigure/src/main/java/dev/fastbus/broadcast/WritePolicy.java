package dev.fastbus.broadcast;

import java.time.Duration;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.broadcast.BroadcastSettings.Retry;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.LogException;
import org.jspecify.annotations.Nullable;

/**
 * How long a writer persists: all that tells the modes apart once a message is accepted.
 *
 * @param mode the mode
 * @param retry the bounds that {@code retry} mode keeps to, and the pauses of every mode
 * @param halts whether nothing may be stored after the first failure
 */
public record WritePolicy(DeliveryMode mode, Retry retry, boolean halts) {

	public static WritePolicy of(DeliveryMode mode, BroadcastSettings settings) {
		return new WritePolicy(mode, settings.retry(), false);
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
		return this.mode == DeliveryMode.RETRY && nanoTime - unit.acceptedAt() >= this.retry.timeout().toNanos();
	}

	/**
	 * Returns when the pause after a failed attempt ends, which is never after the oldest
	 * unit times out.
	 */
	Deadline nextAttempt(int attempts, Unit oldest) {
		Duration pause = this.retry.backoff().after(attempts);
		if (this.mode != DeliveryMode.RETRY) {
			return Deadline.after(pause);
		}
		return Deadline.after(pause).earlier(new Deadline(oldest.acceptedAt() + this.retry.timeout().toNanos()));
	}

}
