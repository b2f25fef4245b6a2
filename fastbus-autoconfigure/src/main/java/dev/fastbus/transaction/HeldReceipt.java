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

	HeldReceipt(ReceiptCallbacks callbacks) {
		this.receipt = new SettableReceipt(callbacks);
	}

	/** Allows waiting, and returns the receipt for whoever is to settle it. */
	SettableReceipt release() {
		this.holder = null;
		return this.receipt;
	}

	@Override
	public Outcome await(Duration timeout) {
		if (Thread.currentThread().equals(this.holder)) {
			throw new FastbusException("The message is held until this thread's transaction ends, so this wait could "
					+ "never succeed. Wait after the commit, or attach a callback to outcome().");
		}
		return this.receipt.await(timeout);
	}

	@Override
	public CompletionStage<Outcome> outcome() {
		return this.receipt.outcome();
	}

}
