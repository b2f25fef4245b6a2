package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Makes a writer's outcomes known: to the meters, the error handlers, the receivers and
 * last the source, so that whoever sees a receipt also sees it counted.
 * <p>
 * A writer stuck past the end of a shutdown has its units settled by the stopping thread.
 * This class's lock sees to it that each unit still gets only one outcome.
 * <p>
 * Any step can fail, as when the heap is full. So an outcome is first decided, and then
 * published by as many calls as it takes, each going on where the last one failed.
 */
final class InFlight {

	private final SendContext context;

	private final WritePolicy policy;

	private final BatchSource source;

	private final LossNotices losses;

	private final BatchPlanner window;

	private @Nullable Publication unpublished;

	private boolean halted;

	private volatile @Nullable Throwable closedBy;

	// Of the units in the window when it was closed.
	private int inDoubt;

	private int attempts;

	InFlight(SendContext context, WritePolicy policy, BatchSource source, LossNotices losses, BatchPlanner window) {
		this.context = context;
		this.policy = policy;
		this.source = source;
		this.losses = losses;
		this.window = window;
	}

	synchronized boolean isHalted() {
		return this.halted;
	}

	boolean isClosed() {
		return this.closedBy != null;
	}

	synchronized void fill(List<Unit> units) {
		this.window.fill(units);
		if (this.closedBy != null) {
			// They were on their way here when everything else was settled.
			settleRest(this.closedBy);
		}
	}

	/**
	 * Takes the first units out of the window, with the outcome that {@link #publish} is
	 * to give them.
	 * @param then runs before a concurrent {@link #close} can look at the rest
	 */
	synchronized void decide(List<Unit> units, Settlement settlement, int attempts, Runnable then) {
		if (!isClosed()) {
			decide(units, settlement, attempts);
			then.run();
		}
	}

	private void decide(List<Unit> units, Settlement settlement, int attempts) {
		publish();
		if (!units.isEmpty()) {
			Publication publication = new Publication(units, settlement, attempts);
			this.window.remove(units.size());
			this.unpublished = publication;
			this.halted |= settlement.cause() != null && this.policy.halts();
		}
	}

	/**
	 * Makes the last decision known, as far as it isn't yet.
	 * @return whether there was anything to do
	 */
	synchronized boolean publish() {
		Publication publication = this.unpublished;
		if (publication == null) {
			return false;
		}
		if (!publication.counted) {
			count(publication.units, publication.settlement, publication.attempts);
			publication.counted = true;
		}
		this.source.settle(publication.units, publication.settlement);
		this.unpublished = null;
		return true;
	}

	synchronized boolean isIdle() {
		return this.unpublished == null && this.window.isEmpty();
	}

	// The count comes last, since all before it can be repeated.
	private void count(List<Unit> units, Settlement settlement, int attempts) {
		Outcome outcome = settlement.outcome();
		if (settlement.cause() == null) {
			this.context.observer().settled(this.policy.mode(), outcome, Unit.count(units));
			return;
		}
		// A failed expectation is an answer that the sender asked for, not a loss.
		boolean unexpected = outcome instanceof Outcome.Discarded discarded
				&& discarded.reason() == DiscardReason.UNEXPECTED_SEQUENCE;
		if (this.policy.givesNotice() && !unexpected) {
			this.losses.add(units);
		}
		this.context.failures()
			.report(FailureReport.of(this.policy.mode(), units, outcome, settlement.cause(), attempts));
	}

	/**
	 * Settles everything that is left, for good. A durable source keeps what was not
	 * taken. If this throws, the next call goes on.
	 */
	synchronized void close(Supplier<List<Unit>> unanswered, Throwable cause, int attempts) {
		if (this.closedBy == null) {
			this.inDoubt = unanswered.get().size();
			this.attempts = attempts;
			this.closedBy = cause;
		}
		settleRest(this.closedBy);
	}

	private void settleRest(Throwable cause) {
		if (this.policy.isDurable()) {
			decide(this.window.all(), new Settlement(new Outcome.Deferred(), null), this.attempts);
			publish();
			return;
		}
		decide(this.window.all().subList(0, this.inDoubt), new Settlement(new Outcome.InDoubt(), cause),
				Math.max(1, this.attempts));
		this.inDoubt = 0;
		Settlement discarded = new Settlement(new Outcome.Discarded(DiscardReason.SHUTDOWN), cause);
		while (true) {
			decide(this.window.all(), discarded, this.attempts);
			this.attempts = 0;
			publish();
			BatchSource.Slice slice = this.source.take(this.context.settings().batch(), Deadline.after(Duration.ZERO));
			if (slice == null) {
				return;
			}
			this.window.fill(slice.units());
		}
	}

	private static final class Publication {

		private final List<Unit> units;

		private final Settlement settlement;

		private final int attempts;

		private boolean counted;

		Publication(List<Unit> units, Settlement settlement, int attempts) {
			this.units = units;
			this.settlement = settlement;
			this.attempts = attempts;
		}

	}

}
