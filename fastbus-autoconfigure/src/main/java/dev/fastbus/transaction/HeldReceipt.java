package dev.fastbus.transaction;

import java.time.Duration;
import java.util.concurrent.CompletionStage;

import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.SettableReceipt;
import org.jspecify.annotations.Nullable;

/**
 * A receipt that refuses a wait which could never end: one by the thread that has yet to
 * finish the transaction.
 */
final class HeldReceipt implements Receipt {

	private final SettableReceipt receipt;

	private volatile @Nullable Thread holder = Thread.currentThread();

	private @Nullable Receipt followed;

	private boolean watched;

	HeldReceipt(ReceiptCallbacks callbacks) {
		this.receipt = new SettableReceipt(callbacks);
	}

	/** Allows waiting, and returns the receipt for whoever is to settle it. */
	SettableReceipt release() {
		this.holder = null;
		return this.receipt;
	}

	/** Takes the outcome of the receipt that an outbox gave for the unit. */
	void follow(Receipt accepted) {
		if (accepted instanceof SettableReceipt settable) {
			settable.onSettled((outcome) -> this.receipt.settle(outcome, null));
		}
		else {
			// A spool keeps each callback in memory for as long as its message waits, so
			// only a receipt that is already in use gets one.
			if (switchTo(accepted)) {
				var unused = accepted.outcome().thenAccept((outcome) -> this.receipt.settle(outcome, null));
			}
		}
	}

	private synchronized boolean switchTo(Receipt accepted) {
		this.followed = accepted;
		return this.watched;
	}

	private synchronized Receipt watch() {
		this.watched = true;
		return (this.followed != null) ? this.followed : this.receipt;
	}

	@Override
	public Outcome await(Duration timeout) {
		if (Thread.currentThread().equals(this.holder)) {
			throw new FastbusException("The message is held until this thread's transaction ends, so this wait could "
					+ "never succeed. Wait after the commit, or attach a callback to outcome().");
		}
		return watch().await(timeout);
	}

	@Override
	public CompletionStage<Outcome> outcome() {
		return watch().outcome();
	}

}
