package dev.fastbus.receive;

import java.util.concurrent.TimeUnit;
import java.util.function.Function;

import dev.fastbus.HistoryException;
import dev.fastbus.HistoryException.Reason;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Makes the reads of one call to history: retried within a bound, and cancellable.
 * <p>
 * A log aborts a read whose thread is interrupted, so cancelling interrupts the caller.
 * It does so only during a read, and the read takes the interrupt back, so that user code
 * never sees it.
 */
final class HistoryCall {

	private final HistorySettings settings;

	private volatile boolean cancelled;

	private @Nullable Thread reading;

	private boolean interruptedByCancel;

	HistoryCall(HistorySettings settings) {
		this.settings = settings;
	}

	<T> T read(Function<Deadline, T> read) {
		enter();
		try {
			return retry(read);
		}
		finally {
			leave();
		}
	}

	// No Loop: it runs on the caller's thread, and its failure is the caller's to see.
	private <T> T retry(Function<Deadline, T> read) {
		Deadline giveUp = Deadline.after(this.settings.retryTimeout());
		for (int attempts = 1;; attempts++) {
			try {
				return read.apply(Deadline.after(this.settings.readTimeout()));
			}
			catch (LogException ex) {
				checkNotCancelled();
				if (!ex.kind().isRetryable()) {
					throw new HistoryException(Reason.UNAVAILABLE, "Cannot read history: " + ex.getMessage(), ex);
				}
				if (giveUp.hasPassed()) {
					throw new HistoryException(Reason.UNAVAILABLE,
							"Cannot read history after " + attempts + " attempts (" + ex.getMessage()
									+ "). To wait longer, raise fastbus.history.retry-timeout,"
									+ " or fastbus.history.read-timeout for a slow query.",
							ex);
				}
				pauseUntil(giveUp.earlier(Deadline.after(ReceiveSettings.BACKOFF.after(attempts))));
				checkNotCancelled();
			}
		}
	}

	private static void pauseUntil(Deadline end) {
		try {
			TimeUnit.NANOSECONDS.sleep(end.remainingNanos());
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
	}

	void checkNotCancelled() {
		if (this.cancelled) {
			throw new HistoryException(Reason.CANCELLED, "The replay was cancelled", null);
		}
		if (Thread.currentThread().isInterrupted()) {
			throw new HistoryException(Reason.CANCELLED, "Interrupted while reading history", null);
		}
	}

	synchronized void cancel() {
		this.cancelled = true;
		if (this.reading != null && !this.reading.isInterrupted()) {
			this.interruptedByCancel = true;
			this.reading.interrupt();
		}
	}

	private synchronized void enter() {
		checkNotCancelled();
		this.reading = Thread.currentThread();
	}

	private synchronized void leave() {
		this.reading = null;
		if (this.interruptedByCancel) {
			this.interruptedByCancel = false;
			Thread.interrupted();
		}
	}

}
