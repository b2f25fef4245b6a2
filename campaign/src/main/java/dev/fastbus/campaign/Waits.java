package dev.fastbus.campaign;

import java.time.Duration;
import java.util.function.BooleanSupplier;

/**
 * Bounded waits.
 */
final class Waits {

	static final Duration LONGEST = Duration.ofSeconds(30);

	private Waits() {
	}

	static void sleep(long millis) {
		try {
			Thread.sleep(millis);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw new IllegalStateException("The campaign was interrupted", ex);
		}
	}

	static boolean happens(BooleanSupplier condition) {
		return happens(LONGEST, condition);
	}

	static boolean happens(Duration timeout, BooleanSupplier condition) {
		long start = System.nanoTime();
		for (long pause = 20; !condition.getAsBoolean(); pause = Math.min(2 * pause, 200)) {
			if (System.nanoTime() - start > timeout.toNanos()) {
				return false;
			}
			sleep(pause);
		}
		return true;
	}

	static void until(String what, BooleanSupplier condition) {
		if (!happens(condition)) {
			throw new IllegalStateException("Waited " + LONGEST.toSeconds() + "s for " + what);
		}
	}

}
