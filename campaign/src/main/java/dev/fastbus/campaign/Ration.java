package dev.fastbus.campaign;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Spaces out costly faults, so that the cheap ones go on meanwhile. The first of each
 * kind waits for its turn; later ones are passed over unless the last has been over for a
 * while.
 */
final class Ration {

	private final long restNanos;

	private final ReentrantLock lock = new ReentrantLock();

	private final Set<FaultKind> seen = ConcurrentHashMap.newKeySet();

	private volatile long lastEnd = System.nanoTime();

	Ration(Duration rest) {
		this.restNanos = rest.toNanos();
	}

	boolean tryRun(FaultKind kind, Runnable fault) {
		if (this.seen.add(kind)) {
			this.lock.lock();
		}
		else if (System.nanoTime() - this.lastEnd < this.restNanos || !this.lock.tryLock()) {
			return false;
		}
		try {
			fault.run();
			return true;
		}
		finally {
			this.lastEnd = System.nanoTime();
			this.lock.unlock();
		}
	}

}
