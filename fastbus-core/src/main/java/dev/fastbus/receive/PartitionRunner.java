package dev.fastbus.receive;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.receive.DurableSettings.Policy;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.RetryRequest;
import org.jspecify.annotations.Nullable;

/**
 * Runs one partition under a {@link Claim}. It has a cursor of its own, so a blocked
 * partition delays no other and nothing queues up in memory behind it.
 */
final class PartitionRunner implements CursorHandler {

	private final DurableListener listener;

	private final Claim claim;

	private final Selection selection;

	private final ListenerCalls calls;

	private final AtomicBoolean retryingDeadLetters = new AtomicBoolean();

	private volatile @Nullable Cursor cursor;

	private volatile @Nullable Position limit;

	// The cursor stays here for a moment after a call has saved a later position.
	private volatile @Nullable Position beforeLastCall;

	PartitionRunner(DurableListener listener, Claim claim, Selection selection, Policy policy) {
		this.listener = listener;
		this.claim = claim;
		this.selection = selection;
		this.calls = new ListenerCalls(listener, claim, policy, selection.isPartitioned());
	}

	Claim claim() {
		return this.claim;
	}

	int number() {
		return this.selection.partition();
	}

	// Synchronized, so that the first gap finds the cursor set.
	synchronized void begin(Position head) {
		String name = this.listener.name() + (this.selection.isPartitioned() ? "#" + number() : "");
		Cursor cursor = this.listener.shared()
			.subscriptions()
			.open(name, this.selection, ResolvedStart.after(this.claim.saved(), head), this);
		this.cursor = cursor;
		this.claim.readWith(cursor);
	}

	/**
	 * Makes the claim end when it has come to a {@link Barrier}, or at once if it is
	 * past.
	 * @param limit the barrier's position, or {@code null} to run freely
	 */
	void limitTo(@Nullable Position limit) {
		this.limit = limit;
		if (limit != null && this.claim.saved().sequence() >= limit.sequence()) {
			this.claim.end();
		}
	}

	@Override
	public boolean onMessages(List<ReceivedMessage> messages, Cursor cursor) {
		this.claim.run(() -> {
			this.beforeLastCall = cursor.position();
			Position limit = this.limit;
			if (limit == null || messages.get(messages.size() - 1).sequence() <= limit.sequence()) {
				this.calls.deliver(messages);
			}
			else {
				finishAt(limit, messages);
			}
		});
		return !this.claim.hasEnded();
	}

	// A limit is set in the store's history. A cursor that read a lost one has not seen
	// what leads up to it, and must keep its own position, which will give it the gap.
	private void finishAt(Position limit, List<ReceivedMessage> messages) {
		List<ReceivedMessage> before = messages.stream()
			.filter((message) -> message.sequence() <= limit.sequence())
			.toList();
		Position beyond = messages.get(before.size()).position();
		if (!before.isEmpty()) {
			this.calls.deliver(before);
		}
		if (this.claim.mayCall() && this.claim.saved().sequence() < limit.sequence()
				&& Boolean.FALSE.equals(this.calls.ask(() -> this.listener.isInLostHistory(beyond)))) {
			this.calls.save(limit);
		}
		this.claim.end();
	}

	@Override
	public void onGap(Gap gap) {
		Position before = cursorPosition();
		this.claim.run(() -> {
			this.beforeLastCall = before;
			this.calls.meet(gap);
		});
	}

	private synchronized Position cursorPosition() {
		return Objects.requireNonNull(this.cursor).position();
	}

	/**
	 * Prepares to save the progress past entries that are not this partition's. The
	 * caller holds the claim's permit.
	 * @return the change, or {@code null} if there is none
	 */
	@Nullable Advance checkpoint() {
		Cursor cursor = this.cursor;
		Position reached = (cursor != null) ? cursor.position() : null;
		// Asked after the position: a claim ends before its cursor passes a failure.
		if (reached == null || this.claim.hasEnded() || reached.equals(this.beforeLastCall)) {
			return null;
		}
		Position limit = this.limit;
		Position saved = this.claim.saved();
		if (limit != null && reached.sequence() > limit.sequence()) {
			if (saved.sequence() >= limit.sequence()) {
				return null;
			}
			if (this.listener.isInLostHistory(reached)) {
				this.claim.end();
				return null;
			}
			reached = limit;
		}
		return reached.equals(saved) ? null : this.claim.advances(reached).get(0);
	}

	/**
	 * Starts on the dead letters of this partition that are to be retried, unless it is
	 * still busy with earlier ones.
	 * @param requests those of the whole listener
	 */
	void retry(List<RetryRequest> requests) {
		retry(requests, () -> {
		});
	}

	/**
	 * Does that in place of {@link #begin}, for a partition that has stopped, and then
	 * ends the claim.
	 * @param requests those of the whole listener, of which some are this partition's
	 */
	void retryOnly(List<RetryRequest> requests) {
		retry(requests, () -> this.claim.run(this.claim::end));
	}

	private void retry(List<RetryRequest> requests, Runnable then) {
		List<RetryRequest> own = requests.stream()
			.filter((request) -> Keys.partition(request.keyHash(), this.selection.partitions()) == number())
			.toList();
		if (!own.isEmpty() && this.retryingDeadLetters.compareAndSet(false, true)) {
			this.listener.shared().subscriptions().execute(() -> {
				try {
					for (RetryRequest request : own) {
						this.claim.run(() -> {
							if (this.claim.mayCall()) {
								this.calls.retryDeadLetter(request.position());
							}
						});
					}
				}
				finally {
					this.retryingDeadLetters.set(false);
					then.run();
				}
			});
		}
	}

}
