package dev.fastbus.transaction;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.FailureTracker;
import dev.fastbus.log.LastFailure;
import dev.fastbus.log.LogException;
import dev.fastbus.log.Staging;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The loop that moves staged units into the log: at once after a commit on this instance,
 * and each poll interval for those that come from SQL or from an instance that has died.
 * It runs until its thread is interrupted.
 */
final class Mover implements Runnable {

	private static final Logger logger = LoggerFactory.getLogger(Mover.class);

	private static final Duration PURGE_INTERVAL = Duration.ofMinutes(10);

	private static final int MAX_FATES = 10_000;

	private final Staging staging;

	private final StagedUnits units;

	private final Delivery delivery;

	private final Duration pollInterval;

	private final Semaphore work = new Semaphore(0);

	private final LossNotices losses = new LossNotices();

	private List<Staging.Ref> settled = List.of();

	private Deadline nextPurge = Deadline.after(Duration.ZERO);

	private final FailureTracker failures = new FailureTracker(
			"Moving the messages of committed transactions from the staging table into the log");

	Mover(Staging staging, StagedUnits units, Delivery delivery, Duration pollInterval) {
		this.staging = staging;
		this.units = units;
		this.delivery = delivery;
		this.pollInterval = pollInterval;
	}

	void wake() {
		if (this.work.availablePermits() == 0) {
			this.work.release();
		}
	}

	@Nullable LastFailure lastFailure() {
		return this.failures.last();
	}

	void giveNotice(Unit lost) {
		this.losses.add(List.of(lost));
		wake();
	}

	@Override
	public void run() {
		int failures = 0;
		try {
			while (!Thread.currentThread().isInterrupted()) {
				try {
					this.work.drainPermits();
					boolean more = turn();
					failures = 0;
					this.failures.succeeded();
					if (!more) {
						var unused = this.work.tryAcquire(Deadline.after(this.pollInterval).remainingNanos(),
								TimeUnit.NANOSECONDS);
					}
				}
				catch (RuntimeException | Error ex) {
					// Running out of memory for a moment must not end the moving for
					// good.
					failed(ex);
					pause(this.delivery.settings().retry().backoff().after(++failures));
				}
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
	}

	// The first commit after an outage shows that it is over, but commits must not turn
	// the failing attempts for earlier ones into a busy loop.
	private void pause(Duration backoff) throws InterruptedException {
		if (this.units.isEmpty()) {
			var unused = this.work.tryAcquire(backoff.toNanos(), TimeUnit.NANOSECONDS);
		}
		else {
			TimeUnit.NANOSECONDS.sleep(backoff.toNanos());
		}
	}

	/** Takes one step, and says whether another should follow at once. */
	private boolean turn() {
		boolean more;
		try {
			more = move();
		}
		catch (LogException ex) {
			if (!ex.kind().isRetryable()) {
				// Another instance may be able to move them.
				settle();
			}
			throw ex;
		}
		more |= settle();
		this.losses.send(this.delivery.log(), deadline());
		if (this.nextPurge.hasPassed() && !this.staging.purge(deadline())) {
			this.nextPurge = Deadline.after(PURGE_INTERVAL);
		}
		return more;
	}

	private boolean move() {
		BroadcastSettings.Limits batch = this.delivery.settings().batch();
		Staging.Step step = this.staging.move(batch.messages(), batch.bytes(), this.settled, deadline());
		this.settled = List.of();
		if (step.refused() > 0) {
			logger.error(
					"The log refused {} committed message(s) ({}). Receivers get a gap, and the table "
							+ "refused_message in fastbus's schema keeps them for 30 days.",
					step.refused(), step.refusal());
		}
		return step.more();
	}

	private boolean settle() {
		List<Staging.Ref> awaited = this.units.oldest(MAX_FATES);
		if (awaited.isEmpty()) {
			return false;
		}
		this.settled = this.units.settle(awaited, this.staging.fates(awaited, deadline()));
		return !this.settled.isEmpty() && !this.units.isEmpty();
	}

	/** Makes a last attempt at a notice that is owed, once the loop has ended. */
	void finish(Deadline deadline) {
		try {
			this.losses.send(this.delivery.log(), deadline);
		}
		catch (LogException ex) {
			logger.warn("Receivers could not be told of messages that are in doubt: {}", ex.getMessage());
		}
	}

	private void failed(Throwable failure) {
		boolean mayPass = failure instanceof LogException ex && ex.kind().isRetryable();
		if (Thread.currentThread().isInterrupted() || (mayPass && this.units.isEmpty())) {
			logger.debug("Could not look for staged messages: {}", failure.getMessage());
			return;
		}
		this.failures.failed(failure);
	}

	private Deadline deadline() {
		return Deadline.after(this.delivery.settings().writeTimeout());
	}

}
