package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.log.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Makes a writer's outcomes known: to the meters, the error handlers, the receivers and
 * last the backlog, so that whoever sees a receipt also sees it counted.
 * <p>
 * A writer stuck past the end of a shutdown has its units settled by the stopping thread.
 * This class's lock sees to it that each unit still gets only one outcome.
 */
final class Settler {

	private final Delivery delivery;

	private final WritePolicy policy;

	private final Backlog backlog;

	private final LossNotices losses;

	private final Window window;

	private boolean halted;

	private volatile @Nullable Throwable closedBy;

	Settler(Delivery delivery, WritePolicy policy, Backlog backlog, LossNotices losses, Window window) {
		this.delivery = delivery;
		this.policy = policy;
		this.backlog = backlog;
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
			settleRest(0, this.closedBy, 0);
		}
	}

	/**
	 * Settles the first units of the window.
	 * @param then runs before a concurrent {@link #close} can look at the rest
	 */
	synchronized void settle(List<Unit> units, Settlement settlement, int attempts, Runnable then) {
		if (!isClosed()) {
			this.window.remove(units.size());
			publish(units, settlement, attempts);
			then.run();
		}
	}

	/**
	 * Settles everything that is left, for good. A durable backlog keeps what was not
	 * taken.
	 */
	synchronized void close(Supplier<List<Unit>> unanswered, Throwable cause, int attempts) {
		if (!isClosed()) {
			this.closedBy = cause;
			settleRest(unanswered.get().size(), cause, attempts);
		}
	}

	private void settleRest(int inDoubt, Throwable cause, int attempts) {
		List<Unit> left = this.window.all();
		if (this.policy.isDurable()) {
			publish(left, new Settlement(new Outcome.Deferred(), null), attempts);
			return;
		}
		publish(left.subList(0, inDoubt), new Settlement(new Outcome.InDoubt(), cause), Math.max(1, attempts));
		Settlement discarded = new Settlement(new Outcome.Discarded(DiscardReason.SHUTDOWN), cause);
		publish(left.subList(inDoubt, left.size()), discarded, attempts);
		Backlog.Slice slice;
		while ((slice = this.backlog.take(this.delivery.settings().batch(), Deadline.after(Duration.ZERO))) != null) {
			publish(slice.units(), discarded, 0);
		}
	}

	private void publish(List<Unit> units, Settlement settlement, int attempts) {
		if (units.isEmpty()) {
			return;
		}
		Outcome outcome = settlement.outcome();
		if (settlement.cause() == null) {
			this.delivery.observer().settled(this.policy.mode(), outcome, Unit.count(units));
		}
		else {
			this.halted = this.policy.halts();
			// A failed expectation is an answer that the sender asked for, not a loss.
			boolean unexpected = outcome instanceof Outcome.Discarded discarded
					&& discarded.reason() == DiscardReason.UNEXPECTED_SEQUENCE;
			if (this.policy.givesNotice() && !unexpected) {
				this.losses.add(units);
			}
			this.delivery.failures()
				.report(FailureReport.of(this.policy.mode(), units, outcome, settlement.cause(), attempts));
		}
		this.backlog.settle(units, settlement);
	}

}
