package dev.fastbus.postgres;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.log.Deadline;
import dev.fastbus.log.Threads;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the link of any call that is past its deadline or whose thread is interrupted. One
 * thread looks at every link in turn, so a call pays for no timer.
 */
final class Watchdog {

	private static final Duration TICK = Duration.ofMillis(50);

	private final Set<Link> links = ConcurrentHashMap.newKeySet();

	private @Nullable Thread thread;

	private volatile boolean closed;

	/** Starts to watch a link, and returns false if it is too late for that. */
	synchronized boolean add(Link link) {
		if (this.closed) {
			return false;
		}
		this.links.add(link);
		if (this.thread == null) {
			this.thread = Threads.create("watchdog", this::run);
			this.thread.start();
		}
		return true;
	}

	void remove(Link link) {
		this.links.remove(link);
	}

	/** Cuts the links that are left, and ends the thread. */
	void close(Deadline deadline) {
		Thread running;
		synchronized (this) {
			this.closed = true;
			running = this.thread;
		}
		this.links.forEach((link) -> link.cut(Link.Cut.UNWANTED));
		if (running != null) {
			LockSupport.unpark(running);
			Threads.join(running, deadline);
		}
	}

	private void run() {
		while (!this.closed) {
			this.links.forEach(Link::cutIfOverdue);
			LockSupport.parkNanos(TICK.toNanos());
		}
	}

}
