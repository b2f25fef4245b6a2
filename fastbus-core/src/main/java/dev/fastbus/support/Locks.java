package dev.fastbus.support;

import java.util.concurrent.locks.Lock;

/**
 * Shortens the critical sections that neither wait nor return a value.
 */
public final class Locks {

	private Locks() {
	}

	public static void run(Lock lock, Runnable action) {
		lock.lock();
		try {
			action.run();
		}
		finally {
			lock.unlock();
		}
	}

}
