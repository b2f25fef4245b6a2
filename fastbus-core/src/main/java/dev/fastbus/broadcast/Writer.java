package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Supplier;

import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Expectation;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * Takes units from a source to their outcomes, one step per {@link #turn()}.
 * <p>
 * Two rules keep outcomes true. Units are settled strictly in order. And while an attempt
 * is unanswered its batch is only ever sent again unchanged, which the log's ticket check
 * makes safe; anything else, such as discarding or splitting it, waits for a fence.
 */
final class Writer {

	private static final Duration IDLE_WAIT = Duration.ofMinutes(1);

	private static final Backoff FENCE_BACKOFF = new Backoff(Duration.ofMillis(20), Duration.ofMillis(500));

	private final SendContext context;

	private final WritePolicy policy;

	private final BatchSource source;

	private final AbortableAppender log;

	private final WriterClock clock;

	private final NoticeSender notices;

	private final InFlight settler;

	private final BatchPlanner window = new BatchPlanner();

	private volatile WriterSession session;

	// The id under which the window was numbered. The session follows it.
	private UUID writer = new UUID(0, 0);

	// The failed attempts of the window's first unit, and how many units shared them all.
	private int attempts;

	private int attemptedUnits;

	// How an attempt that a caller made failed, until the writer's thread deals with it.
	private @Nullable LogException callersFailure;

	Writer(SendContext context, WritePolicy policy, BatchSource source, LossNotices losses, AbortableAppender log,
			WriterClock clock) {
		this.context = context;
		this.policy = policy;
		this.source = source;
		this.log = log;
		this.clock = clock;

		this.settler = new InFlight(context, policy, source, losses, this.window);
		this.session = newSession(this.writer);
		this.notices = new NoticeSender(losses, log, policy.retry().backoff(),
				(deadline) -> this.session.fenceIfInDoubt(deadline));
	}

	/**
	 * Takes one step. Whatever it throws, the next one goes on from there.
	 * @return {@code false} once a shutdown has left nothing to do
	 */
	boolean turn() {
		if (this.clock.attemptsAreOver() || this.settler.isClosed()) {
			return false;
		}
		if (this.settler.publish()) {
			return true;
		}
		if (this.window.isEmpty()) {
			return take();
		}
		followWriter();
		LogException failure = this.callersFailure;
		if (failure != null) {
			this.callersFailure = null;
			threw(this.window.all(), failure);
		}
		else if (!settleWithoutWriting()) {
			attempt();
		}
		return true;
	}

	/**
	 * Makes one unit's first attempt on its caller's thread. Anything but success is left
	 * to the writer's thread, which may pause and is safe from the caller's interrupts.
	 */
	void writeOnCaller(Supplier<BatchSource.@Nullable Slice> claim) {
		BatchSource.Slice slice = this.settler.isIdle() ? claim.get() : null;
		if (slice == null) {
			return;
		}
		try {
			begin(slice);
			followWriter();
			if (append(slice.units(), this.clock.forAttempt()) instanceof AppendResult.Stored) {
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
			if (!this.settler.isIdle()) {
				this.source.wake();
			}
		}
	}

	/**
	 * Ends a shutdown on the writer's own thread.
	 */
	void finish() {
		if (!this.policy.isDurable() && !this.settler.isClosed()) {
			settleUnanswered(stopped());
		}
		abandon();
		this.notices.sendLast(this.clock);
	}

	/**
	 * Gives all that is left an outcome without asking the log. Safe from any thread.
	 */
	void abandon() {
		this.settler.close(() -> this.session.unanswered(), stopped(), this.attempts);
	}

	private boolean take() {
		boolean closing = isClosing();
		Deadline wait = closing ? Deadline.after(Duration.ZERO) : this.notices.due(Deadline.after(IDLE_WAIT));
		BatchSource.Slice slice = this.source.take(this.context.settings().batch(), wait);
		if (slice == null) {
			if (!closing) {
				this.notices.sendIfDue(this.clock.forAttempt());
			}
			return !closing;
		}
		begin(slice);
		return true;
	}

	private void begin(BatchSource.Slice slice) {
		this.writer = slice.writer();
		this.settler.fill(slice.units());
	}

	private void followWriter() {
		if (!this.writer.equals(this.session.id())) {
			this.session = newSession(this.writer);
		}
	}

	private boolean settleWithoutWriting() {
		if (settleStored()) {
			return true;
		}
		if (this.settler.isHalted()) {
			discard(this.window.all(), DiscardReason.HALTED,
					new FastbusException("An earlier message failed, and nothing may be stored after it"), 0);
			return true;
		}
		Position original = this.window.originalOfFirst();
		if (original != null) {
			settle(this.window.all().subList(0, 1), new Outcome.Stored(original, true), null, 0);
			return true;
		}
		long now = System.nanoTime();
		if (this.policy.hasTimedOut(this.window.first(), now)) {
			FastbusException cause = withLastFailure("Not stored within " + this.policy.describeTimeout());
			if (!settleUnanswered(cause)) {
				discard(this.window.prefix((unit) -> this.policy.hasTimedOut(unit, now)), DiscardReason.TIMED_OUT,
						cause, this.attempts);
			}
			return true;
		}
		return false;
	}

	private void attempt() {
		List<Unit> batch = this.session.unanswered().isEmpty() ? this.window.nextBatch() : this.session.unanswered();
		Deadline deadline = this.clock.forAttempt();
		try {
			if (this.session.needsOpening()) {
				this.session.fence(deadline);
				return;
			}
			this.notices.sendAhead(deadline);
			answered(batch, append(batch, deadline));
		}
		catch (LogException ex) {
			threw(batch, ex);
		}
	}

	private void threw(List<Unit> batch, LogException failure) {
		if (failure.kind() == LogException.Kind.CONTENT && !this.session.needsOpening()) {
			refused(batch, failure);
		}
		else {
			failed(batch, failure);
		}
	}

	private AppendResult append(List<Unit> batch, Deadline deadline) {
		long start = System.nanoTime();
		try {
			return this.session.append(batch, deadline);
		}
		finally {
			this.context.observer().attempted(this.policy.mode(), Unit.count(batch), System.nanoTime() - start);
		}
	}

	private void answered(List<Unit> batch, AppendResult result) {
		if (result instanceof AppendResult.Stored) {
			settleStored();
		}
		else if (result instanceof AppendResult.Repeated repeated) {
			if (isFreeToChange(withLastFailure("An earlier attempt got no answer"))) {
				this.window.repeated(repeated.originals());
			}
		}
		else if (result instanceof AppendResult.Unexpected unexpected) {
			Expectation expected = unexpected.expectation();
			FastbusException cause = new FastbusException("The last sequence of "
					+ ((expected.channel() != null) ? "channel '" + expected.channel() + "'" : "the bus") + " is "
					+ unexpected.actual() + ", not " + expected.sequence());
			if (isFreeToChange(cause)) {
				settle(batch.subList(0, 1), Outcome.Discarded.unexpectedSequence(unexpected.actual()), cause,
						this.attempts + 1);
			}
		}
	}

	private void refused(List<Unit> batch, LogException cause) {
		if (isFreeToChange(cause)) {
			this.window.refused(batch.size());
			if (batch.size() == 1) {
				discard(batch, DiscardReason.REFUSED, cause, this.attempts + 1);
			}
		}
	}

	private void failed(List<Unit> batch, LogException cause) {
		this.attemptedUnits = (this.attempts == 0) ? batch.size() : Math.min(this.attemptedUnits, batch.size());
		this.attempts = Math.min(this.attempts, Integer.MAX_VALUE - 2) + 1;
		if (this.clock.attemptsAreOver()) {
			return;
		}
		DiscardReason reason = this.policy.giveUp(cause.kind(), this.attempts);
		if (reason == null) {
			this.context.observer().retried(this.policy.mode());
			backOff();
		}
		else if (!settleUnanswered(cause)) {
			discard(batch.subList(0, this.attemptedUnits), reason, cause, this.attempts);
		}
	}

	/**
	 * Waits until the next attempt is due, and settles what times out meanwhile. An
	 * attempt after each of those would use up the attempts of the younger units within
	 * moments.
	 */
	private void backOff() {
		Deadline end = Deadline.after(this.policy.retry().backoff().after(this.attempts));
		boolean wasClosing = isClosing();
		do {
			this.clock.pauseAttempts(this.policy.withinTimeout(end, this.window.first()));
			if (end.hasPassed() || isClosing() != wasClosing || this.clock.attemptsAreOver()) {
				return;
			}
			settleWithoutWriting();
		}
		while (this.attempts > 0 && !this.settler.isHalted());
	}

	private boolean isClosing() {
		return this.clock.drain() != null;
	}

	private boolean isFreeToChange(Throwable cause) {
		return !settleUnanswered(cause) && this.session.unanswered().isEmpty();
	}

	/**
	 * Fences an unanswered attempt, trying for one write timeout.
	 * @return whether that gave its batch an outcome, stored or in doubt
	 */
	private boolean settleUnanswered(Throwable cause) {
		if (this.session.unanswered().isEmpty()) {
			return false;
		}
		if (fence()) {
			return settleStored();
		}
		if (this.policy.isDurable()) {
			this.clock.pauseAttempts(Deadline.after(this.policy.retry().backoff().max()));
			return false;
		}
		this.session.leaveInDoubt();
		settle(this.session.unanswered(), new Outcome.InDoubt(), cause, this.attempts);
		return true;
	}

	private boolean fence() {
		Deadline deadline = this.clock.forSettling();
		for (int failures = 1; !this.clock.withinDrain(deadline).hasPassed(); failures++) {
			try {
				this.session.fence(this.clock.withinDrain(deadline));
				return true;
			}
			catch (LogException ex) {
				if (!ex.kind().isRetryable()) {
					return false;
				}
				this.clock.pause(Deadline.after(FENCE_BACKOFF.after(failures)).earlier(deadline));
			}
		}
		return false;
	}

	/**
	 * Settles the units that the log is known to hold. They are its last batch, except in
	 * a recovered spool, whose units have no receipt to show a position.
	 */
	private boolean settleStored() {
		List<Unit> stored = this.window.prefix(this.session::isStored);
		if (!stored.isEmpty()) {
			settle(stored, new Outcome.Stored(Objects.requireNonNull(this.session.lastStored()).first(), false), null,
					0);
		}
		return !stored.isEmpty();
	}

	private void discard(List<Unit> units, DiscardReason reason, Throwable cause, int attempts) {
		settle(units, new Outcome.Discarded(reason), cause, attempts);
	}

	private void settle(List<Unit> units, Outcome outcome, @Nullable Throwable cause, int attempts) {
		this.settler.decide(units, new Settlement(outcome, cause), attempts, this.session::settled);
		this.attemptedUnits = Math.max(0, this.attemptedUnits - units.size());
		if (this.attemptedUnits == 0 || outcome instanceof Outcome.Stored) {
			this.attempts = 0;
		}
		this.settler.publish();
	}

	private FastbusException stopped() {
		return withLastFailure("Not stored within fastbus.shutdown-timeout ("
				+ this.context.settings().shutdownTimeout().toMillis() + "ms)");
	}

	private FastbusException withLastFailure(String message) {
		LastFailure lastFailure = this.log.lastFailure();
		return new FastbusException(message + ": " + Outbox.describe(lastFailure),
				(lastFailure != null && lastFailure.ongoing()) ? lastFailure.cause() : null);
	}

	private WriterSession newSession(UUID id) {
		return new WriterSession(id, this.log, this.policy.isDurable(), this.context.settings().idempotencyWindow());
	}

}
