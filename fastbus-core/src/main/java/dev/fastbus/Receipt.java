package dev.fastbus;

import java.time.Duration;
import java.util.concurrent.CompletionStage;

/**
 * The way to learn the outcome of an accepted message or unit. Ignoring a receipt is
 * safe: failures also reach the meters and the {@link BroadcastErrorHandler} beans.
 */
public interface Receipt {

	/**
	 * Waits for the outcome. Giving up on the wait does not withdraw the message.
	 * @param timeout the longest wait
	 * @return the outcome
	 * @throws ReceiptTimeoutException if time runs out or the thread is interrupted
	 * @throws FastbusException if called inside the transaction that holds the message
	 */
	Outcome await(Duration timeout);

	/**
	 * Returns a stage that completes, never exceptionally, with the outcome. Callbacks
	 * never run on a writer thread or under a fastbus lock, so they may block or
	 * broadcast. Those of different receipts run in no particular order.
	 * @return the stage
	 */
	CompletionStage<Outcome> outcome();

}
