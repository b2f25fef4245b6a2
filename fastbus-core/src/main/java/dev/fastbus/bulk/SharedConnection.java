package dev.fastbus.bulk;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;

/**
 * Lets one call at a time reach the log, first come first served. However many bulks are
 * open, they use one connection, and an ordinary write waits behind one bulk batch at
 * most.
 */
final class SharedConnection {

	private final Semaphore turn = new Semaphore(1, true);

	<T> T call(Deadline deadline, Supplier<T> call) {
		try {
			if (!this.turn.tryAcquire(deadline.remainingNanos(), TimeUnit.NANOSECONDS)) {
				throw new LogException(LogException.Kind.TRANSIENT,
						"The writes of other bulks took all of fastbus.write-timeout", null);
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw new LogException(LogException.Kind.TRANSIENT, "Interrupted while another bulk was writing", ex);
		}
		try {
			return call.get();
		}
		finally {
			this.turn.release();
		}
	}

}
