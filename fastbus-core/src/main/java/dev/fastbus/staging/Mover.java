package dev.fastbus.staging;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.LogException;
import dev.fastbus.store.Staging;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The loop that moves staged units into the log: at once after a commit on this instance,
 * and each poll interval for those that come from SQL or from an instance that has died.
 * It is no {@code Writer}: the store moves them in one transaction of its own, so there
 * is no batch to send, and nothing to fence.
 */
final class Mover {

	private static final Logger logger = LoggerFactory.getLogger(Mover.class);

	private static final Duration PURGE_INTERVAL = Duration.ofMinutes(10);

	// An interrupted call to the database ends promptly, even if the shutdown has no
	// time.
	private static final Duration TIME_TO_END = Duration.ofSeconds(1);

	private static final int MAX_RESULTS = 10_000;

	private final Staging staging;

	private final StagedUnits units;

	private final SendContext context;

	private final Duration pollInterval;

	private final Backoff backoff;

	private final LossNotices losses = new LossNotices();

	private final FailureTracker failures = new FailureTracker(
			"Moving the messages of committed transactions from the staging table into the log");

	private volatile @Nullable Loop loop;

	private final Object moves = new Object();

	private volatile long movedAsOf;

	private List<Staging.Ref> settled = List.of();

	private Deadline nextPurge;

	private int idleFailures;

	Mover(Staging staging, StagedUnits units, SendContext context, Duration pollInterval) {
		this.staging = staging;
		this.units = units;
		this.context = context;
		this.pollInterval = pollInterval;
		this.nextPurge = context.clock().now();
		this.movedAsOf = context.clock().nanoTime();
		this.backoff = context.settings().retry().backoff();
	}

	void start() {
		this.losses.renewId();
		Loop loop = new Loop("staging", this.failures, this.backoff, this::step);
		this.loop = loop;
		loop.start();
	}

	/** Ends the loop, and makes a last attempt at a notice that is owed. */
	void stop(Deadline deadline) {
		Loop loop = this.loop;
		if (loop == null) {
			return;
		}
		this.loop = null;
		loop.abort();
		try {
			if (loop.join(Deadline.after(TIME_TO_END))) {
				this.losses.send(this.context.log(), deadline);
			}
		}
		catch (LogException ex) {
			logger.warn("Receivers could not be told of messages that are in doubt: {}", ex.getMessage());
		}
	}

	void wake() {
		Loop loop = this.loop;
		if (loop != null) {
			loop.wake();
		}
	}

	long movedAsOf() {
		return this.movedAsOf;
	}

	boolean awaitMovedAsOf(long nanoTime, Deadline deadline) throws InterruptedException {
		synchronized (this.moves) {
			while (this.movedAsOf - nanoTime < 0) {
				if (deadline.hasPassed()) {
					return false;
				}
				wake();
				TimeUnit.NANOSECONDS.timedWait(this.moves, deadline.remainingNanos());
			}
			return true;
		}
	}

	@Nullable LastFailure lastFailure() {
		return this.failures.last();
	}

	void renewId() {
		this.losses.renewId();
	}

	void giveNotice(Unit lost) {
		this.losses.add(List.of(lost));
		wake();
	}

	private Duration step() {
		try {
			boolean more = round();
			this.idleFailures = 0;
			return more ? Duration.ZERO : this.pollInterval;
		}
		catch (LogException ex) {
			if (!ex.kind().isRetryable() || !this.units.isEmpty() || this.failures.isFailing()) {
				throw ex;
			}
			// Nobody here waits for a move, and a commit, which shows that the outage is
			// over, ends this pause.
			logger.debug("Could not look for staged messages: {}", ex.getMessage());
			return this.backoff.after(++this.idleFailures);
		}
	}

	/** Does one round of work, and says whether another should follow at once. */
	private boolean round() {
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
		this.losses.send(this.context.log(), deadline());
		if (this.nextPurge.hasPassed() && !this.staging.purge(deadline())) {
			this.nextPurge = this.context.clock().after(PURGE_INTERVAL);
		}
		return more;
	}

	private boolean move() {
		BroadcastSettings.Limits batch = this.context.settings().batch();
		long begun = this.context.clock().nanoTime();
		Staging.Step step = this.staging.move(batch.messages(), batch.bytes(), this.settled, deadline());
		if (!step.more()) {
			synchronized (this.moves) {
				this.movedAsOf = begun;
				this.moves.notifyAll();
			}
		}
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
		List<Staging.Ref> awaited = this.units.oldest(MAX_RESULTS);
		if (awaited.isEmpty()) {
			return false;
		}
		this.settled = this.units.settle(awaited, this.staging.results(awaited, deadline()));
		return !this.settled.isEmpty() && !this.units.isEmpty();
	}

	private Deadline deadline() {
		return this.context.clock().after(this.context.settings().writeTimeout());
	}

}
