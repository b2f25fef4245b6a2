package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.function.Consumer;

import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A receipt that the first outcome settles. It holds no payload, so keeping it is cheap.
 * <p>
 * Most receipts are never looked at, and a long queue of them is work for the garbage
 * collector. So the future is made when somebody asks, and a place in the log is kept as
 * two numbers. Whoever sets the outcome or the future then looks for the other, so one of
 * them completes it.
 */
public final class SettableReceipt implements Receipt {

	@SuppressWarnings("rawtypes")
	private static final AtomicReferenceFieldUpdater<SettableReceipt, CompletableFuture> SETTLED = AtomicReferenceFieldUpdater
		.newUpdater(SettableReceipt.class, CompletableFuture.class, "settled");

	private final ReceiptCallbacks callbacks;

	private volatile @Nullable Outcome outcome;

	// Published by the outcome.
	private @Nullable Throwable cause;

	// Stands for the outcome unless it is 0.
	private volatile long sequence;

	// Published by the sequence.
	private long batchId;

	// Never handed to users, so that completing it runs none of their code.
	private volatile @Nullable CompletableFuture<Outcome> settled;

	public SettableReceipt(ReceiptCallbacks callbacks) {
		this.callbacks = callbacks;
	}

	public void settle(Outcome outcome, @Nullable Throwable cause) {
		if (!hasOutcome()) {
			this.cause = cause;
			this.outcome = outcome;
		}
		completeIfAsked();
	}

	void settleStored(long sequence, long batchId) {
		if (!hasOutcome()) {
			this.batchId = batchId;
			this.sequence = sequence;
		}
		completeIfAsked();
	}

	private boolean hasOutcome() {
		return this.outcome != null || this.sequence != 0;
	}

	private void completeIfAsked() {
		CompletableFuture<Outcome> settled = this.settled;
		if (settled != null && hasOutcome()) {
			Outcome outcome = this.outcome;
			settled.complete(
					(outcome != null) ? outcome : new Outcome.Stored(Position.of(this.sequence, this.batchId), false));
		}
	}

	private CompletableFuture<Outcome> settled() {
		if (this.settled == null) {
			SETTLED.compareAndSet(this, null, new CompletableFuture<>());
		}
		completeIfAsked();
		return Objects.requireNonNull(this.settled);
	}

	/**
	 * Runs fastbus's own code on the thread that settles this receipt.
	 * @param action must be quick, and must not reach users' code
	 */
	public void onSettled(Consumer<Outcome> action) {
		var unused = settled().thenAccept(action);
	}

	@Override
	public Outcome await(Duration timeout) {
		if (timeout == null) {
			throw new IllegalArgumentException("The timeout must not be null");
		}
		try {
			Outcome outcome = poll(Deadline.after(timeout));
			if (outcome == null) {
				throw new ReceiptTimeoutException(
						"The message has no outcome after " + timeout.toMillis() + "ms. It is still on its way.");
			}
			return outcome;
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw new ReceiptTimeoutException("Interrupted before the message had an outcome. It is still on its way.");
		}
	}

	@Override
	public CompletionStage<Outcome> outcome() {
		return this.callbacks.expose(settled());
	}

	@Nullable Outcome poll(Deadline deadline) throws InterruptedException {
		try {
			return settled().get(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
		}
		catch (TimeoutException ex) {
			return null;
		}
		catch (ExecutionException ex) {
			throw new IllegalStateException("A receipt never fails", ex);
		}
	}

	@Nullable Throwable cause() {
		return this.cause;
	}

}
