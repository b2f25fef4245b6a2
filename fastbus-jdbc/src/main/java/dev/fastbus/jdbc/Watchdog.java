package dev.fastbus.jdbc;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;

/**
 * Cuts the link of any call that is past its deadline or whose thread is interrupted. One
 * thread looks at every link in turn, so a call pays for no timer.
 */
final class Watchdog {

	private static final Duration TICK = Duration.ofMillis(50);

	private static final Duration SLOW = Duration.ofSeconds(1);

	private final Set<Link<?>> links = ConcurrentHashMap.newKeySet();

	private final Loop loop = new Loop("watchdog", new FailureTracker("Watching the deadlines of database calls"),
			new Backoff(TICK, TICK), this::check);

	private final Runnable onSlowCall;

	private boolean closed;

	Watchdog(Runnable onSlowCall) {
		this.onSlowCall = onSlowCall;
	}

	void start() {
		this.loop.start();
	}

	/** Starts to watch a link, and returns false if it is too late for that. */
	synchronized boolean add(Link<?> link) {
		return !this.closed && this.links.add(link);
	}

	void remove(Link<?> link) {
		this.links.remove(link);
	}

	/** Cuts the links that are left, and ends the thread. */
	void close(Deadline deadline) {
		synchronized (this) {
			this.closed = true;
		}
		this.links.forEach((link) -> link.cut(Link.Cut.UNWANTED));
		this.loop.stop();
		this.loop.join(deadline);
	}

	private Duration check() {
		for (Link<?> link : this.links) {
			link.cutIfOverdue();
			if (link.isSlowerThan(SLOW)) {
				this.onSlowCall.run();
			}
		}
		return TICK;
	}

}
