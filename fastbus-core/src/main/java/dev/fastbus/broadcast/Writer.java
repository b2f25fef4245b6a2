package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.Locks;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

/**
 * Takes the units of one {@link BatchSource} to their outcomes, in every mode. It is a
 * state machine with no thread of its own: each {@link #step} does what is due by the
 * clock, and says how long nothing else is.
 * <p>
 * Two rules keep outcomes true. Units are settled strictly in order. And while an attempt
 * is unanswered its batch is only ever sent again unchanged, which the log's ticket check
 * makes safe; anything else, such as discarding or splitting it, waits for a fence.
 */
final class Writer {

	private static final Backoff FENCE_BACKOFF = new Backoff(Duration.ofMillis(20), Duration.ofMillis(500));

	private final SendContext context;

	private final MonotonicClock clock;

	private final WritePolicy policy;

	private final BatchSource source;

	private final AbortableAppender log;

	private final InFlight inFlight;

	private final BatchPlanner planner = new BatchPlanner();

	private final NoticeSender notices;

	// Held during a step, except while it waits for the source, and by a caller that
	// writes.
	private final ReentrantLock lock = new ReentrantLock();

	private volatile WriterSession session;

	// The id under which the units in flight were numbered. The session follows it.
	private UUID id = new UUID(0, 0);

	// The failed attempts of the first unit in flight, and how many units shared them
	// all.
	private int attempts;

	// The outcomes of a stored batch, until all have been given.
	private List<BatchPlanner.Part> storedParts = List.of();

	private int attemptedUnits;

	// When the backoff after the last of those ends.
	private @Nullable Deadline retryAt;

	// How an attempt that a caller made failed, until the next step deals with it.
	private @Nullable LogException callersFailure;

	private @Nullable PendingFence pendingFence;

	private volatile @Nullable Drain drain;

	private Phase phase = Phase.RUNNING;

	Writer(String name, SendContext context, WritePolicy policy, BatchSource source, LossNotices losses) {
		this.context = context;
		this.clock = context.clock();
		this.policy = policy;
		this.source = source;
		this.log = new AbortableAppender(name, context.log());
		this.inFlight = new InFlight(context, policy, source, losses);
		this.notices = new NoticeSender(losses, this.log, policy.retry().backoff(), this.clock);
		this.session = newSession();
	}

	/**
	 * Does what is due. Whatever it throws, the next step goes on from there.
	 * @param idleWait how long to wait for the source, if nothing is in flight
	 * @return how long nothing is due unless a shutdown begins, or {@code null} once one
	 * has ended
	 */
	@Nullable Duration step(Duration idleWait) {
		lock();
		try {
			if (this.phase == Phase.RUNNING && this.drain != null) {
				beginDraining();
			}
			if (this.pendingFence != null) {
				fence(this.pendingFence);
			}
			else if (isOver()) {
				return finish();
			}
			else {
				this.inFlight.publish();
				if (this.inFlight.isEmpty()) {
					take(idleWait);
				}
				if (!this.inFlight.isEmpty() && !isOver()) {
					write();
				}
			}
			return untilDue();
		}
		finally {
			this.lock.unlock();
		}
	}

	private void take(Duration idleWait) {
		boolean draining = this.phase != Phase.RUNNING;
		BatchSource.Slice slice = awaitSlice(
				draining ? this.clock.now() : this.notices.due(this.clock.after(idleWait)));
		if (slice != null) {
			begin(slice);
		}
		else if (draining) {
			this.phase = Phase.DRAINED;
		}
		else {
			this.notices.sendIfDue(this.session, attemptDeadline());
		}
	}

	private BatchSource.@Nullable Slice awaitSlice(Deadline deadline) {
		if (deadline.hasPassed()) {
			return this.source.take(this.context.settings().batch(), deadline);
		}
		this.lock.unlock();
		try {
			return this.source.take(this.context.settings().batch(), deadline);
		}
		finally {
			lock();
		}
	}

	private void begin(BatchSource.Slice slice) {
		this.id = slice.writer();
		this.planner.taken(slice.units().size());
		this.inFlight.fill(slice.units());
	}

	private void write() {
		followId();
		LogException failure = this.callersFailure;
		if (failure != null) {
			this.callersFailure = null;
			threw(this.inFlight.all(), failure);
		}
		// What times out during a backoff doesn't end it. An attempt after each such unit
		// would
		// use up the attempts of the younger ones within moments.
		else if (!settleWithoutWriting() && (this.retryAt == null || this.retryAt.hasPassed())) {
			this.retryAt = null;
			attempt();
		}
	}

	private void attempt() {
		List<Unit> batch = this.session.unanswered().isEmpty()
				? BatchPlanner.cutTo(this.log.capacity(), this.planner.nextBatch(this.inFlight.all()))
				: this.session.unanswered();
		Deadline deadline = attemptDeadline();
		try {
			if (this.session.needsOpening()) {
				this.session.fence(deadline);
				return;
			}
			this.notices.sendAhead(this.session, deadline);
			answered(batch, append(batch, deadline));
		}
		catch (LogException ex) {
			threw(batch, ex);
		}
	}

	private AppendResult append(List<Unit> batch, Deadline deadline) {
		long start = this.clock.nanoTime();
		try {
			return this.session.append(batch, this.planner.withoutRepeats(batch), deadline);
		}
		finally {
			this.context.observer().attempted(this.policy.mode(), Unit.count(batch), this.clock.nanoTime() - start);
		}
	}

	/**
	 * Lets a caller that waits anyway make its unit's first attempt, if the writer is
	 * idle. That saves waking one thread and being woken by it. Anything but success is
	 * left to the next step, whose thread is safe from the caller's interrupts.
	 * @param claim takes the caller's unit from the source, if nothing is ahead of it
	 */
	void writeOnCaller(Supplier<BatchSource.@Nullable Slice> claim) {
		if (!this.lock.tryLock()) {
			return;
		}
		try {
			BatchSource.Slice slice = this.inFlight.isIdle() ? claim.get() : null;
			if (slice != null) {
				attemptOnCaller(slice);
			}
		}
		finally {
			this.lock.unlock();
		}
	}

	private void attemptOnCaller(BatchSource.Slice slice) {
		try {
			begin(slice);
			followId();
			if (append(slice.units(), attemptDeadline()) instanceof AppendResult.Stored) {
				settleStored();
			}
		}
		catch (LogException ex) {
			this.callersFailure = ex;
		}
		catch (RuntimeException | Error ex) {
			// The unit is accepted, so its caller must get an outcome and not this.
		}
		finally {
			if (!this.inFlight.isIdle()) {
				this.source.wake();
			}
		}
	}

	private void answered(List<Unit> batch, AppendResult result) {
		if (result instanceof AppendResult.Stored) {
			settleStored();
		}
		else if (result instanceof AppendResult.Repeated repeated) {
			unlessStored(withLastFailure("An earlier attempt got no answer"),
					() -> this.planner.repeated(repeated.originals()));
		}
		else if (result instanceof AppendResult.Unexpected unexpected) {
			Expectation expected = unexpected.expectation();
			FastbusException cause = new FastbusException("The last sequence of "
					+ ((expected.channel() != null) ? "channel '" + expected.channel() + "'" : "the bus") + " is "
					+ unexpected.actual() + ", not " + expected.sequence());
			unlessStored(cause,
					() -> settle(batch.subList(0, 1),
							new Settlement(Outcome.Discarded.unexpectedSequence(unexpected.actual()), cause),
							this.attempts + 1));
		}
	}

	private void threw(List<Unit> batch, LogException failure) {
		if (failure.kind() == LogException.Kind.CONTENT && !this.session.needsOpening()) {
			unlessStored(failure, () -> bisect(batch, failure));
		}
		else {
			retryOrGiveUp(batch, failure);
		}
	}

	private void bisect(List<Unit> refused, LogException cause) {
		this.planner.refused(refused.size());
		if (refused.size() == 1) {
			settle(refused, Settlement.discarded(DiscardReason.REFUSED, cause), this.attempts + 1);
		}
	}

	private void retryOrGiveUp(List<Unit> batch, LogException cause) {
		this.attemptedUnits = (this.attempts == 0) ? batch.size() : Math.min(this.attemptedUnits, batch.size());
		this.attempts = Math.min(this.attempts, Integer.MAX_VALUE - 2) + 1;
		if (attemptsAreOver()) {
			return;
		}
		DiscardReason reason = this.policy.giveUp(cause.kind(), this.attempts);
		if (reason == null) {
			this.context.observer().retried(this.policy.mode());
			this.retryAt = this.clock.after(this.policy.retry().backoff().after(this.attempts));
		}
		else {
			unlessStored(cause, () -> settle(batch.subList(0, this.attemptedUnits), Settlement.discarded(reason, cause),
					this.attempts));
		}
	}

	private boolean settleWithoutWriting() {
		if (settleStored()) {
			return true;
		}
		List<Unit> units = this.inFlight.all();
		if (this.inFlight.isHalted()) {
			settle(units, Settlement.discarded(DiscardReason.HALTED,
					new FastbusException("An earlier message failed, and nothing may be stored after it")), 0);
			return true;
		}
		Position original = this.planner.originalOf(units.get(0));
		if (original != null) {
			settle(units.subList(0, 1), new Settlement(new Outcome.Stored(original, true), null), 0);
			return true;
		}
		long now = this.clock.nanoTime();
		if (this.policy.hasTimedOut(units.get(0), now)) {
			FastbusException cause = withLastFailure("Not stored within " + this.policy.describeTimeout());
			unlessStored(cause, () -> settle(this.inFlight.prefix((unit) -> this.policy.hasTimedOut(unit, now)),
					Settlement.discarded(DiscardReason.TIMED_OUT, cause), this.attempts));
			return true;
		}
		return false;
	}

	/**
	 * Settles the units that the log is known to hold. They are its last batch, except in
	 * a recovered spool, whose units have no receipt to show a position.
	 */
	private boolean settleStored() {
		List<Unit> stored = this.inFlight.prefix(this.session::isStored);
		if (stored.isEmpty()) {
			return false;
		}
		if (!isInStoredParts(stored.get(0))) {
			this.storedParts = this.planner.outcomesOf(stored,
					Objects.requireNonNull(this.session.lastStored()).first());
		}
		for (BatchPlanner.Part part : this.storedParts) {
			// After an error, some have been settled already.
			if (part.units().get(0).ticket() >= stored.get(0).ticket()) {
				settle(part.units(), part.settlement(), 0);
			}
		}
		this.storedParts = List.of();
		return true;
	}

	private boolean isInStoredParts(Unit unit) {
		return !this.storedParts.isEmpty()
				&& this.storedParts.stream().anyMatch((part) -> part.units().get(0).equals(unit));
	}

	private void settle(List<Unit> units, Settlement settlement, int attempts) {
		boolean stored = this.session.isStored(units.get(0));
		this.inFlight.decide(units, settlement, attempts,
				stored ? () -> this.session.settledFirst(units.size()) : this.session::settled);
		this.planner.settled(units.size());
		this.attemptedUnits = Math.max(0, this.attemptedUnits - units.size());
		if (this.attemptedUnits == 0 || settlement.outcome() instanceof Outcome.Stored) {
			this.attempts = 0;
			this.retryAt = null;
		}
		this.inFlight.publish();
	}

	/**
	 * Does something that is right only if the log neither holds the batch nor ever will.
	 * After an unanswered attempt that takes a fence, which is tried for one write
	 * timeout.
	 * @param cause why the batch is in doubt, if no fence succeeds
	 */
	private void unlessStored(Throwable cause, Runnable action) {
		if (this.session.unanswered().isEmpty()) {
			action.run();
			return;
		}
		PendingFence fence = new PendingFence(cause, action, this.clock.now(), writeDeadline());
		this.pendingFence = fence;
		fence(fence);
	}

	private void fence(PendingFence fence) {
		Deadline end = withinDrain(fence.end);
		if (end.hasPassed()) {
			giveUp(fence);
			return;
		}
		if (!fence.nextAttempt.hasPassed()) {
			return;
		}
		try {
			this.session.fence(end);
		}
		catch (LogException ex) {
			if (ex.kind().isRetryable()) {
				fence.nextAttempt = this.clock.after(FENCE_BACKOFF.after(++fence.failures));
			}
			else {
				giveUp(fence);
			}
			return;
		}
		this.pendingFence = null;
		if (!settleStored() && this.session.unanswered().isEmpty()) {
			fence.unlessStored.run();
		}
	}

	private void giveUp(PendingFence fence) {
		this.pendingFence = null;
		if (this.policy.isDurable()) {
			this.retryAt = this.clock.after(this.policy.retry().backoff().max());
			return;
		}
		this.session.leaveInDoubt();
		settle(this.session.unanswered(), new Settlement(new Outcome.InDoubt(), fence.cause), this.attempts);
	}

	private Duration untilDue() {
		if (this.pendingFence != null) {
			return withinDrain(this.pendingFence.nextAttempt.earlier(this.pendingFence.end)).remaining();
		}
		List<Unit> units = this.inFlight.all();
		if (this.retryAt == null || units.isEmpty() || this.inFlight.isHalted()) {
			return Duration.ZERO;
		}
		return withinAttempts(this.policy.withinTimeout(this.retryAt, units.get(0))).remaining();
	}

	/** Begins a shutdown, from any thread. The source must have stopped accepting. */
	void close(Drain drain) {
		this.drain = drain;
		this.source.wake();
	}

	Drain drain() {
		return Objects.requireNonNull(this.drain, "The writer has not been closed");
	}

	// Time is short now, so whatever waits is tried once more at once.
	private void beginDraining() {
		if (this.pendingFence != null) {
			this.pendingFence.nextAttempt = this.clock.now();
		}
		this.retryAt = null;
		this.phase = Phase.DRAINING;
	}

	private boolean isOver() {
		return this.phase == Phase.DRAINED || attemptsAreOver() || this.inFlight.isClosed();
	}

	private boolean attemptsAreOver() {
		Drain drain = this.drain;
		return drain != null && drain.attempts().hasPassed();
	}

	private @Nullable Duration finish() {
		if (!this.policy.isDurable() && !this.inFlight.isClosed() && !this.session.unanswered().isEmpty()) {
			unlessStored(stopped(), this::settleRest);
			return untilDue();
		}
		settleRest();
		return this.notices.sendLast(this.session, writeDeadline());
	}

	/**
	 * Announces what was lost after the last step, as when a transaction commits while
	 * other outboxes drain. A durable source keeps such notices for its next writer.
	 */
	void sendLateNotices() {
		if (!this.policy.isDurable()) {
			Locks.run(this.lock, () -> this.notices.sendLate(this.session, writeDeadline()));
		}
	}

	/** Interrupts the call to the log that is under way, if any. Safe from any thread. */
	void abortCall() {
		this.log.abort();
	}

	/**
	 * Gives all that is left an outcome, and never asks the log again. Safe from any
	 * thread.
	 */
	void abandon() {
		this.log.close();
		settleRest();
	}

	private void settleRest() {
		this.inFlight.close(() -> this.session.unanswered(), stopped(), this.attempts);
	}

	@Nullable LastFailure lastFailure() {
		return this.log.lastFailure();
	}

	private Deadline writeDeadline() {
		return withinDrain(this.clock.after(this.context.settings().writeTimeout()));
	}

	private Deadline attemptDeadline() {
		return withinAttempts(writeDeadline());
	}

	private Deadline withinAttempts(Deadline deadline) {
		Drain drain = this.drain;
		return (drain != null) ? deadline.earlier(drain.attempts()) : deadline;
	}

	private Deadline withinDrain(Deadline deadline) {
		Drain drain = this.drain;
		return (drain != null) ? deadline.earlier(drain.end()) : deadline;
	}

	private FastbusException stopped() {
		return withLastFailure("Not stored within fastbus.shutdown-timeout ("
				+ this.context.settings().shutdownTimeout().toMillis() + "ms)");
	}

	private FastbusException withLastFailure(String message) {
		LastFailure lastFailure = lastFailure();
		return new FastbusException(message + ": " + Outbox.describe(lastFailure),
				(lastFailure != null && lastFailure.ongoing()) ? lastFailure.cause() : null);
	}

	private void followId() {
		if (!this.id.equals(this.session.id())) {
			WriterSession next = newSession();
			next.succeed(this.session);
			this.session = next;
		}
	}

	/** Takes over what a stopped writer left in doubt. Call it before the first step. */
	void succeed(Writer earlier) {
		this.session.succeed(earlier.session);
	}

	private WriterSession newSession() {
		return new WriterSession(this.id, this.log, this.policy.isDurable(),
				this.context.settings().idempotencyWindow());
	}

	// Queueing for the lock needs memory, and failing here would lose the slice in hand.
	@SuppressWarnings("LockNotBeforeTry")
	private void lock() {
		try {
			this.lock.lock();
		}
		catch (OutOfMemoryError ex) {
			while (!this.lock.tryLock()) {
				LockSupport.parkNanos(1_000_000);
			}
		}
	}

	private enum Phase {

		RUNNING,

		/** A shutdown has begun. */
		DRAINING,

		/** The source has been found empty since. */
		DRAINED

	}

	/** A fence that everything else waits for. */
	private static final class PendingFence {

		private final Throwable cause;

		private final Runnable unlessStored;

		private final Deadline end;

		private Deadline nextAttempt;

		private int failures;

		PendingFence(Throwable cause, Runnable unlessStored, Deadline now, Deadline end) {
			this.cause = cause;
			this.unlessStored = unlessStored;
			this.nextAttempt = now;
			this.end = end;
		}

	}

}
