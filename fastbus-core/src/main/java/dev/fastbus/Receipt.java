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
	 * <p>
	 * Callbacks run four at a time. One may broadcast and wait for the new outcome, and
	 * may {@code join} or {@code get} any receipt's stage. It must not wait by other
	 * means, such as a latch, for a callback that was attached outside a callback, which
	 * may be queued behind it. If over 100,000 are waiting, a thread that asks for
	 * another stage first runs one of them.
	 * @return the stage
	 */
	CompletionStage<Outcome> outcome();

}
