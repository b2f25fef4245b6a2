package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A receipt that the first outcome settles. It holds no payload, so keeping it is cheap.
 */
public final class SettableReceipt implements Receipt {

	// Never handed to users, so that completing it runs none of their code.
	private final CompletableFuture<Outcome> settled = new CompletableFuture<>();

	private final ReceiptCallbacks callbacks;

	// Published by the completion of the future.
	private @Nullable Throwable cause;

	public SettableReceipt(ReceiptCallbacks callbacks) {
		this.callbacks = callbacks;
	}

	public void settle(Outcome outcome, @Nullable Throwable cause) {
		this.cause = cause;
		this.settled.complete(outcome);
	}

	/**
	 * Runs fastbus's own code on the thread that settles this receipt.
	 * @param action must be quick, and must not reach users' code
	 */
	public void onSettled(Consumer<Outcome> action) {
		var unused = this.settled.thenAccept(action);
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
		return this.callbacks.expose(this.settled);
	}

	@Nullable Outcome poll(Deadline deadline) throws InterruptedException {
		try {
			return this.settled.get(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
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
