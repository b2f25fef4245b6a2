package dev.fastbus.support;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Makes and ends fastbus's threads. They are daemons named {@code fastbus-*}: the
 * application's shutdown drains them, and a stuck one must not keep the process alive.
 */
public final class Threads {

	private Threads() {
	}

	public static Thread create(String name, Runnable task) {
		Thread thread = new Thread(null, task, "fastbus-" + name, 0, false);
		thread.setDaemon(true);
		return thread;
	}

	public static ThreadFactory factory(String name) {
		AtomicInteger count = new AtomicInteger();
		return (task) -> create(name + "-" + count.incrementAndGet(), task);
	}

	/**
	 * Waits for a thread to end. An interrupt doesn't cut a shutdown short; it is kept
	 * for the caller.
	 * @param thread the thread
	 * @param deadline when to give up
	 * @return whether it ended, which the calling thread itself never has
	 */
	public static boolean join(Thread thread, Deadline deadline) {
		boolean interrupted = false;
		while (thread.isAlive() && !thread.equals(Thread.currentThread()) && !deadline.hasPassed()) {
			try {
				TimeUnit.NANOSECONDS.timedJoin(thread, deadline.remainingNanos());
			}
			catch (InterruptedException ex) {
				interrupted = true;
			}
		}
		if (interrupted) {
			Thread.currentThread().interrupt();
		}
		return !thread.isAlive();
	}

}
