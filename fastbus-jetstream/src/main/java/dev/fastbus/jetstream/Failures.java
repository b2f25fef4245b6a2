package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The failures of calls that have had no effect, and the waits that can end in one.
 */
final class Failures {

	private Failures() {
	}

	static LogException unsent(String why) {
		return new LogException(LogException.Kind.TRANSIENT, why, null);
	}

	/** Also sets the thread's interrupt flag again. */
	static LogException interrupted() {
		Thread.currentThread().interrupt();
		return unsent("interrupted before anything was sent");
	}

	static String text(LogException failure) {
		return String.valueOf(failure.getMessage());
	}

	static void requireTime(Deadline deadline) {
		if (Thread.currentThread().isInterrupted()) {
			throw interrupted();
		}
		if (deadline.hasPassed()) {
			throw unsent("timed out before anything was sent");
		}
	}

	static <T extends @Nullable Object> T holding(Lock lock, Deadline deadline, Supplier<T> work) {
		try {
			if (!lock.tryLock(deadline.remainingNanos(), TimeUnit.NANOSECONDS)) {
				throw unsent("timed out behind another write to JetStream");
			}
		}
		catch (InterruptedException ex) {
			throw interrupted();
		}
		try {
			return work.get();
		}
		finally {
			lock.unlock();
		}
	}

	static void pause(Duration duration, Deadline deadline) {
		LockSupport.parkNanos(Math.min(duration.toNanos(), deadline.remainingNanos()));
		requireTime(deadline);
	}

}
