package dev.fastbus.testbed;

import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** Bounded waits that fail with an unchecked exception naming what never happened. */
final class Waits {

	static final Duration LIMIT = Duration.ofSeconds(60);

	private Waits() {
	}

	static void until(String what, BooleanSupplier condition) {
		long deadline = System.nanoTime() + LIMIT.toNanos();
		while (!condition.getAsBoolean()) {
			if (System.nanoTime() - deadline > 0) {
				throw new IllegalStateException("Waited " + LIMIT + " for " + what);
			}
			try {
				Thread.sleep(3);
			}
			catch (InterruptedException ex) {
				throw interrupted(what, ex);
			}
		}
	}

	static <T> T get(String what, Future<T> future, Duration timeout) {
		try {
			return future.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
		}
		catch (InterruptedException ex) {
			throw interrupted(what, ex);
		}
		catch (TimeoutException ex) {
			throw new IllegalStateException("Waited " + timeout + " for " + what, ex);
		}
		catch (ExecutionException ex) {
			throw new IllegalStateException("Gave up waiting for " + what + ": " + ex.getCause(), ex);
		}
	}

	private static IllegalStateException interrupted(String what, InterruptedException cause) {
		Thread.currentThread().interrupt();
		return new IllegalStateException("Interrupted while waiting for " + what, cause);
	}

}
