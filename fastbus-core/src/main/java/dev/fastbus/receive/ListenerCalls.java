package dev.fastbus.receive;

import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Supplier;

import dev.fastbus.BusSetting.OnFailure;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.receive.DurableSettings.Policy;
import dev.fastbus.receive.ListenerTransactions.NotBegunException;
import dev.fastbus.receive.ListenerTransactions.Result;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DeadLetterStore.Added;
import dev.fastbus.store.DeadLetterStore.Copy;
import dev.fastbus.store.DeadLetterStore.Letter;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Progress;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.UndecodablePayloadException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Calls a durable listener under one {@link Claim}, and applies its policy to calls that
 * throw. When a method returns, either its entries are passed and that is saved, or the
 * claim has ended. All run under the claim's permit.
 */
final class ListenerCalls {

	static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(1));

	/** One crash may be anything. From this many, the next entry is suspected. */
	static final int SUSPICIOUS_CRASHES = 2;

	private static final Logger logger = LoggerFactory.getLogger(ListenerCalls.class);

	private final DurableListener listener;

	private final DurableListener.Shared shared;

	private final Claim claim;

	private final Policy policy;

	private final ReceiveObserver observer;

	private final boolean partitioned;

	ListenerCalls(DurableListener listener, Claim claim, Policy policy, boolean partitioned) {
		this.listener = listener;
		this.shared = listener.shared();
		this.claim = claim;
		this.policy = policy;
		this.observer = this.shared.subscriptions().observer();
		this.partitioned = partitioned;
	}

	void deliver(List<ReceivedMessage> messages) {
		if (stopsForCrashes(messages.get(0), messages.get(0).position())) {
			return;
		}
		if (this.claim.crashes() < SUSPICIOUS_CRASHES) {
			narrow(messages);
		}
		else {
			// A crash cannot be narrowed afterwards.
			messages.forEach((message) -> narrow(List.of(message)));
		}
	}

	private void narrow(List<ReceivedMessage> messages) {
		BatchCalls.narrow(messages,
				(part) -> attempt(() -> this.listener.call(part), part.get(part.size() - 1).position(), null),
				(message, failure) -> retry(message, message.position(), () -> this.listener.call(List.of(message)),
						failure));
	}

	/**
	 * Calls the gap method. The claim must hold every partition.
	 * @param gap the gap
	 */
	void deliver(Gap gap) {
		if (stopsForCrashes(gap, gap.position())) {
			return;
		}
		Runnable call = () -> this.listener.call(gap);
		Throwable failure = attempt(call, gap.position(), null);
		if (failure != null) {
			retry(gap, gap.position(), call, failure);
		}
	}

	/**
	 * Calls the gap method, or leaves that to whoever comes to hold every partition.
	 * @param gap the gap that this partition has come to
	 */
	void meet(Gap gap) {
		if (!this.partitioned) {
			deliver(gap);
		}
		else if (this.claim.mayCall()) {
			this.claim.endBefore(new Obstacle(gap.position(), gap, null));
		}
	}

	/**
	 * Makes one call for a dead letter, if that is still wanted.
	 * @param position its message's position
	 */
	void retryDeadLetter(Position position) {
		DeadLetterStore letters = this.shared.store().deadLetters();
		String name = this.listener.name();
		Letter letter = ask(() -> letters.find(name, position, this.shared.deadline()));
		// Counted first, since the call may kill the process.
		Integer calls = (letter != null) ? ask(() -> letters.retryStarted(name, position, this.shared.deadline()))
				: null;
		if (letter == null || calls == null || calls == 0) {
			return;
		}
		ReceivedMessage message = StoredDeadLetters.message(letter, this.shared.subscriptions().factory());
		Throwable failure = (calls > this.policy.maxCrashes()) ? crashed(calls - 1, message)
				: attempt(() -> this.listener.call(List.of(message)), null, position);
		if (failure != null) {
			this.observer.failure();
			logger.warn("{} failed again on {}, which stays a dead letter", this.claim, message, failure);
			ask(() -> {
				letters.retryFailed(name, position, StoredDeadLetters.cause(failure), this.shared.deadline());
				return true;
			});
		}
	}

	// Returns what the call threw, or else null: it is saved, or the claim has ended.
	private @Nullable Throwable attempt(Runnable call, @Nullable Position to, @Nullable Position retried) {
		while (this.claim.mayCall()) {
			Result result;
			try {
				result = call(call, new Progress(this.claim.advances(to), retried));
			}
			catch (EndedException ex) {
				return null;
			}
			catch (NotBegunException ex) {
				// Not the entry's fault, so it must never count as an attempt.
				this.claim.pause(BACKOFF.after(this.listener.saving().failed(ex)));
				continue;
			}
			catch (Throwable ex) {
				return ex;
			}
			finally {
				Thread.interrupted();
			}
			settle(result, to, retried);
			break;
		}
		return null;
	}

	private Result call(Runnable call, Progress progress) {
		Runnable ifStillOwner = () -> {
			// Beginning the transaction may have waited long for a connection.
			if (!this.claim.mayCall()) {
				throw new EndedException();
			}
			call.run();
		};
		Result result = this.listener.transactions().run(ifStillOwner, progress);
		if (result == Result.UNAVAILABLE) {
			ifStillOwner.run();
		}
		return result;
	}

	private void settle(Result result, @Nullable Position to, @Nullable Position retried) {
		if (result == Result.COMMITTED) {
			this.listener.saving().succeeded();
			this.claim.advanced(to);
		}
		else if (result == Result.FENCED) {
			this.claim.fenced();
		}
		else if (retried == null) {
			save(to);
		}
		else {
			ask(() -> {
				this.shared.store().deadLetters().retrySucceeded(this.listener.name(), retried, this.shared.deadline());
				return true;
			});
		}
	}

	private void retry(Object entry, Position end, Runnable call, Throwable first) {
		Throwable failure = first;
		for (int attempts = 1; failure != null; attempts++) {
			this.claim.retrying();
			this.observer.failure();
			this.listener.failed(new CallFailedException(entry, failure));
			boolean setAside = this.policy.onFailure() == OnFailure.DEAD_LETTER && isUndecodable(entry, failure);
			if (setAside || attempts >= this.policy.maxAttempts()) {
				giveUp(entry, end, attempts, failure);
				return;
			}
			if (attempts == 1) {
				logger.warn("{} failed on {}, and tries up to {} times", this.claim, entry, this.policy.maxAttempts(),
						failure);
			}
			this.claim.pause(this.policy.backoff().after(attempts));
			failure = attempt(call, end, null);
		}
	}

	private static boolean isUndecodable(Object entry, Throwable failure) {
		return entry instanceof ReceivedMessage && UndecodablePayloadException.isBehind(failure);
	}

	private void giveUp(Object entry, Position end, int attempts, Throwable cause) {
		if (!this.claim.mayCall()) {
			return;
		}
		if (this.policy.onFailure() == OnFailure.SKIP) {
			skip(entry, end, attempts, cause);
		}
		else if (this.policy.onFailure() == OnFailure.DEAD_LETTER && entry instanceof StoredMessage message) {
			setAside(message, attempts, cause);
		}
		else {
			stop(entry, end, new CallFailedException(entry, cause), cause);
		}
	}

	private void skip(Object entry, Position end, int attempts, Throwable cause) {
		// First, because a save can take effect without saying so.
		logger.error("{} skips {} after {} attempts", this.claim, entry, attempts, cause);
		this.observer.skipped();
		if (isUndecodable(entry, cause)) {
			if (!this.partitioned) {
				this.observer.gap(Gap.Reason.UNDECODABLE);
			}
			meet(new Gap(Gap.Reason.UNDECODABLE, OptionalLong.of(1), end));
		}
		else {
			save(end);
		}
	}

	private void setAside(StoredMessage message, int attempts, Throwable cause) {
		Advance advance = this.claim.advances(message.position()).get(0);
		Copy copy = new Copy(message.stored(), message.timestamp(), attempts, StoredDeadLetters.cause(cause));
		Added added = ask(() -> this.shared.store()
			.deadLetters()
			.add(advance, copy, Keys.hash(message.stored()), this.policy.maxDeadLetters(), this.shared.deadline()));
		if (added == Added.KEPT) {
			this.claim.advanced(message.position());
			this.observer.deadLettered();
			logger.error("{} set {} aside as a dead letter after {} attempts", this.claim, message, attempts, cause);
		}
		else if (added == Added.FULL) {
			stop(message, message.position(),
					new CallFailedException(message, cause).butFor(
							"it has reached fastbus.durable.max-dead-letters (" + this.policy.maxDeadLetters() + ")"),
					cause);
		}
		else {
			this.claim.fenced();
		}
	}

	private boolean stopsForCrashes(Object entry, Position end) {
		int crashes = this.claim.crashes();
		boolean tooMany = crashes >= this.policy.maxCrashes();
		if (tooMany && this.claim.mayCall()) {
			stop(entry, end, crashed(crashes, entry), null);
		}
		return tooMany;
	}

	private static CallFailedException crashed(int owners, Object entry) {
		return new CallFailedException(owners + " owners in a row crashed or were cut off at " + entry);
	}

	private void stop(Object entry, Position end, CallFailedException reason, @Nullable Throwable cause) {
		// Saving the old position proves that the last attempt didn't commit unanswered.
		if (save(null)) {
			this.listener.failed(reason);
			this.listener.gaveUp(this.claim.moving(), end);
			this.claim.endBefore(new Obstacle(end, (this.partitioned && entry instanceof Gap gap) ? gap : null,
					reason.getMessage()));
			logger.error(
					"{} stopped here: {}. Retry the listener once the cause is mended, or skip sequence {}, which ends at {}.",
					this.claim, reason.getMessage(), end.sequence(), end, cause);
		}
	}

	/**
	 * Saves a position outside any call.
	 * @param to the position, or {@code null} for the one that is saved
	 * @return whether it is saved; if not, the claim has ended
	 */
	boolean save(@Nullable Position to) {
		boolean saved = Boolean.TRUE.equals(ask(() -> this.listener.saver().save(this.claim.advances(to))));
		if (saved) {
			this.claim.advanced(to);
		}
		else {
			this.claim.fenced();
		}
		return saved;
	}

	// Tries at least once, so that an ended claim's last call isn't repeated for nothing.
	<T> @Nullable T ask(Supplier<@Nullable T> request) {
		do {
			try {
				T answer = request.get();
				this.listener.saving().succeeded();
				return answer;
			}
			catch (LogException ex) {
				this.claim.pause(BACKOFF.after(this.listener.saving().failed(ex)));
			}
		}
		while (this.claim.mayCall());
		return null;
	}

	private static final class EndedException extends RuntimeException {

		private static final long serialVersionUID = 1L;

	}

}
