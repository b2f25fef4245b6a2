package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.receive.DurableSettings.Policy;
import dev.fastbus.receive.DurableStatus.State;
import dev.fastbus.receive.ListenerTransactions.NotBegunException;
import dev.fastbus.receive.ListenerTransactions.Result;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.UndecodablePayloadException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One spell as the owner of a durable listener: a cursor whose handler saves the position
 * with each call. Whenever it is unsure what is saved, it ends, and the next owner, which
 * may be this instance again, starts from what the store says.
 */
final class ListenerOwnership implements BroadcastHandler {

	static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

	private static final Logger logger = LoggerFactory.getLogger(ListenerOwnership.class);

	private final DurableListener listener;

	private final DurableListener.Shared shared;

	private final Lease lease;

	private final Policy policy;

	private final FailureTracker saving;

	private final CountDownLatch ended = new CountDownLatch(1);

	private volatile @Nullable Cursor cursor;

	private volatile Deadline expiry;

	private volatile Position saved;

	private volatile @Nullable Thread caller;

	private volatile boolean retrying;

	private volatile @Nullable String stopReason;

	// The cursor stays here for a moment after a call has saved a later position.
	private @Nullable Position beforeLastCall;

	ListenerOwnership(DurableListener listener, DurableListener.Shared shared, Lease lease, Deadline expiry,
			Position saved) {
		this.listener = listener;
		this.shared = shared;
		this.lease = lease;
		this.policy = shared.settings().policies().apply(lease.name());
		this.saving = new FailureTracker("Saving the position of " + listener);
		this.expiry = expiry;
		this.saved = saved;
	}

	// Synchronized, so that the first call finds the cursor set.
	synchronized void begin(Position head) {
		this.cursor = this.shared.subscriptions()
			.open(this.lease.name(), this.listener.pattern(), ResolvedStart.after(this.saved, head), this);
	}

	Position saved() {
		return this.saved;
	}

	@Nullable Thread caller() {
		return this.caller;
	}

	State state() {
		if (this.stopReason != null) {
			return State.STOPPED;
		}
		if (hasEnded()) {
			return State.STANDBY;
		}
		return this.retrying ? State.RETRYING : State.ACTIVE;
	}

	boolean hasEnded() {
		return this.ended.getCount() == 0;
	}

	/**
	 * Tells whether the lease can go.
	 * @return whether it has ended and no call is in progress or can start
	 */
	synchronized boolean isOver() {
		return hasEnded() && this.caller == null;
	}

	void end() {
		this.ended.countDown();
		Cursor cursor = this.cursor;
		if (cursor != null) {
			cursor.cancel();
		}
	}

	/**
	 * Ends, and waits until a call that is just starting has started.
	 */
	void close() {
		end();
		Cursor cursor = this.cursor;
		if (cursor != null) {
			cursor.close();
		}
	}

	void renew() {
		Deadline expiry = Deadline.after(this.lease.duration());
		if (this.shared.store().renew(this.lease, this.stopReason, this.shared.deadline())) {
			this.expiry = expiry;
		}
		else {
			this.stopReason = null;
			fenced();
		}
	}

	void release() {
		Lease none = new Lease(this.lease.name(), this.lease.token(), Duration.ZERO);
		this.shared.store().renew(none, this.stopReason, this.shared.deadline());
	}

	/**
	 * Saves the progress past entries that didn't match. It never overlaps a call, whose
	 * transaction would fail to serialize at REPEATABLE READ.
	 */
	synchronized void checkpoint() {
		Position position = Objects.requireNonNull(this.cursor).position();
		if (hasEnded() || this.caller != null || position.equals(this.saved) || position.equals(this.beforeLastCall)) {
			return;
		}
		try {
			advance(position);
		}
		catch (LogException ex) {
			// It may have been saved after all, and then the next call would be wasted.
			end();
			throw ex;
		}
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		HandlerDecorator decorator = this.shared.subscriptions().decorator();
		Runnable call = () -> this.listener.handler().onMessage(message);
		handle(message, message.position(),
				(decorator != null) ? () -> decorator.around(this.lease.name(), message, call) : call);
	}

	@Override
	public void onGap(Gap gap) {
		handle(gap, gap.position(), () -> this.listener.handler().onGap(gap));
	}

	private void handle(Object entry, Position position, Runnable call) {
		synchronized (this) {
			this.caller = Thread.currentThread();
			this.beforeLastCall = Objects.requireNonNull(this.cursor).position();
		}
		boolean passed = false;
		try {
			passed = attemptUntilSettled(entry, position, call);
		}
		finally {
			// The cursor moves on whatever happened, so it must not be followed past a
			// failure.
			if (!passed) {
				end();
			}
			this.retrying = false;
			this.caller = null;
			if (hasEnded()) {
				this.shared.wake().run();
			}
		}
	}

	private boolean attemptUntilSettled(Object entry, Position position, Runnable call) {
		int attempts = 0;
		while (isOwner()) {
			Result result;
			try {
				result = attempt(position, call);
			}
			catch (EndedException ex) {
				return false;
			}
			catch (NotBegunException ex) {
				// Not the entry's fault, so it must never lead to a skip.
				pause(BACKOFF.after(this.saving.failed(ex)));
				continue;
			}
			catch (Throwable ex) {
				Thread.interrupted();
				failed(entry, ++attempts, ex);
				if (attempts >= this.policy.maxAttempts()) {
					return giveUp(entry, position, ex);
				}
				pause(this.policy.backoff().after(attempts));
				continue;
			}
			Thread.interrupted();
			return settle(result, position);
		}
		return false;
	}

	private Result attempt(Position position, Runnable call) {
		Runnable ifStillOwner = () -> {
			// Beginning the transaction may have waited long for a connection.
			if (!isOwner()) {
				throw new EndedException();
			}
			call.run();
		};
		Result result = this.shared.transactions().run(ifStillOwner, new Advance(this.lease, this.saved, position));
		if (result == Result.UNAVAILABLE) {
			ifStillOwner.run();
		}
		return result;
	}

	private boolean settle(Result result, Position position) {
		switch (result) {
			case COMMITTED -> {
				this.saving.succeeded();
				this.saved = position;
				return true;
			}
			case FENCED -> {
				fenced();
				return false;
			}
			default -> {
				return save(position);
			}
		}
	}

	private void failed(Object entry, int attempts, Throwable cause) {
		this.retrying = true;
		this.shared.subscriptions().observer().failure();
		this.listener.failed(new LastFailure(new CallFailedException(entry, cause), Instant.now(), true));
		if (attempts == 1 && this.policy.maxAttempts() > 1) {
			logger.warn("{} failed on {}, and tries up to {} times", this.listener, entry, this.policy.maxAttempts(),
					cause);
		}
	}

	private boolean giveUp(Object entry, Position position, Throwable cause) {
		// Saving the old position proves that the last attempt didn't commit unanswered.
		if (!isOwner() || !(this.policy.skip() ? passOver(entry, position, cause) : save(this.saved))) {
			return false;
		}
		if (this.policy.skip()) {
			this.shared.subscriptions().observer().skipped();
			logger.error("{} skipped {} after {} attempts", this.listener, entry, this.policy.maxAttempts(), cause);
			return true;
		}
		this.stopReason = new CallFailedException(entry, cause).getMessage();
		logger.error(
				"{} stopped at {} after {} attempts. Restart this instance to try again, "
						+ "or pass over the entry by moving the listener to after {}.",
				this.listener, entry, this.policy.maxAttempts(), position, cause);
		return false;
	}

	private boolean passOver(Object entry, Position position, Throwable cause) {
		if (entry instanceof ReceivedMessage message && UndecodablePayloadException.isBehind(cause)) {
			Gap gap = GuardedHandler.undecodable(message, this.shared.subscriptions().observer());
			return attemptUntilSettled(gap, position, () -> this.listener.handler().onGap(gap));
		}
		return save(position);
	}

	private boolean save(Position position) {
		do {
			try {
				boolean advanced = advance(position);
				this.saving.succeeded();
				return advanced;
			}
			catch (LogException ex) {
				pause(BACKOFF.after(this.saving.failed(ex)));
			}
		}
		while (isOwner());
		return false;
	}

	private boolean advance(Position position) {
		if (!this.shared.store().advance(new Advance(this.lease, this.saved, position), this.shared.deadline())) {
			fenced();
			return false;
		}
		this.saved = position;
		return true;
	}

	private void fenced() {
		if (!hasEnded()) {
			logger.info("{} no longer runs here: it was taken over, moved or deleted", this.listener);
		}
		end();
	}

	private boolean isOwner() {
		return !hasEnded() && this.listener.isOpen() && !this.expiry.hasPassed();
	}

	private void pause(Duration duration) {
		try {
			if (this.ended.await(duration.toNanos(), TimeUnit.NANOSECONDS)) {
				logger.debug("{} ended while it waited to retry", this.listener);
			}
		}
		catch (InterruptedException ex) {
			end();
		}
	}

	private static final class EndedException extends RuntimeException {

		private static final long serialVersionUID = 1L;

	}

}
