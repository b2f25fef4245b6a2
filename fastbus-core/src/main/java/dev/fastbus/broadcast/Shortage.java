package dev.fastbus.broadcast;

import java.util.concurrent.locks.LockSupport;

/**
 * Lets a step that nobody could repeat later wait for a full heap, or a lack of threads,
 * to pass. It needs no memory itself.
 */
final class Shortage {

	private static final int MAX_ATTEMPTS = 200;

	private static final long PAUSE_NANOS = 50_000_000;

	private Shortage() {
	}

	/**
	 * Pauses if a step ran out of memory, and has yet to be tried for ten seconds.
	 * @return whether to try it again
	 */
	static boolean waitOut(Throwable failure, int attempts) {
		if (!(failure instanceof OutOfMemoryError) || attempts >= MAX_ATTEMPTS) {
			return false;
		}
		LockSupport.parkNanos(PAUSE_NANOS);
		return true;
	}

}
