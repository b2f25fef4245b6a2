package dev.fastbus.broadcast;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import org.jspecify.annotations.Nullable;

/**
 * The units that a writer has taken and that have no outcome yet, oldest first.
 * <p>
 * This is the only state of a writer that another thread changes: one that is stuck past
 * the end of a shutdown has its units settled by the stopping thread. The monitor sees to
 * it that each unit still gets only one outcome.
 * <p>
 * Any step can fail, as when the heap is full. So an outcome is first decided, and then
 * published by as many calls as it takes.
 */
final class InFlight {

	private final SendContext context;

	private final WritePolicy policy;

	private final BatchSource source;

	// Made once, since in sync mode a batch is often one message.
	private final Consumer<List<Unit>> notice;

	private final BiConsumer<List<Unit>, Settlement> release;

	private volatile List<Unit> units = List.of();

	private final PendingPublication unpublished;

	private boolean halted;

	private volatile @Nullable Throwable closedBy;

	// Of the units that were here at the close.
	private int inDoubt;

	private int attempts;

	InFlight(SendContext context, WritePolicy policy, BatchSource source, LossNotices losses) {
		this.context = context;
		this.policy = policy;
		this.source = source;
		this.unpublished = new PendingPublication(context.outcomes());
		this.notice = losses::add;
		this.release = source::settle;
	}

	List<Unit> all() {
		return this.units;
	}

	List<Unit> prefix(Predicate<Unit> condition) {
		List<Unit> units = this.units;
		int end = 0;
		while (end < units.size() && condition.test(units.get(end))) {
			end++;
		}
		return units.subList(0, end);
	}

	boolean isEmpty() {
		return this.units.isEmpty();
	}

	synchronized boolean isIdle() {
		return this.unpublished.isEmpty() && isEmpty();
	}

	synchronized boolean isHalted() {
		return this.halted;
	}

	boolean isClosed() {
		return this.closedBy != null;
	}

	synchronized void fill(List<Unit> units) {
		this.units = units;
		if (this.closedBy != null) {
			// They were on their way here when everything else was settled.
			settleRest(this.closedBy);
		}
	}

	/**
	 * Removes the first units, with the outcome that {@link #publish} is to give them.
	 * @param then runs before a concurrent {@link #close} can look at the rest
	 */
	synchronized void decide(List<Unit> first, Settlement settlement, int attempts, Runnable then) {
		if (!isClosed()) {
			decide(first, settlement, attempts);
			then.run();
		}
	}

	private void decide(List<Unit> first, Settlement settlement, int attempts) {
		publish();
		if (first.isEmpty()) {
			return;
		}
		Publication publication = new Publication(this.policy.mode(), first, settlement).afterAttempts(attempts)
			.releaseBy(this.release);
		if (this.policy.givesNotice()) {
			publication.noticeBy(this.notice);
		}
		List<Unit> units = this.units;
		this.units = (first.size() < units.size()) ? units.subList(first.size(), units.size()) : List.of();
		this.unpublished.begin(publication);
		this.halted |= settlement.cause() != null && this.policy.halts();
	}

	/** Makes the last decision known, as far as it isn't yet. */
	synchronized void publish() {
		this.unpublished.finish();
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
			decide(this.units, Settlement.DEFERRED, this.attempts);
			publish();
			return;
		}
		decide(this.units.subList(0, this.inDoubt), new Settlement(new Outcome.InDoubt(), cause),
				Math.max(1, this.attempts));
		this.inDoubt = 0;
		Settlement discarded = Settlement.discarded(DiscardReason.SHUTDOWN, cause);
		while (true) {
			decide(this.units, discarded, this.attempts);
			this.attempts = 0;
			publish();
			BatchSource.Slice slice = this.source.take(this.context.settings().batch(), this.context.clock().now());
			if (slice == null) {
				return;
			}
			this.units = slice.units();
		}
	}

}
