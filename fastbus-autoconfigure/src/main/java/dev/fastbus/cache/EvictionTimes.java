package dev.fastbus.cache;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * When keys were last evicted, so that a value can be checked against the evictions since
 * its load began. Keys share a fixed number of stripes, and a neighbour's eviction only
 * costs a load.
 * <p>
 * Times follow {@link System#nanoTime()}, but no two evictions have the same.
 */
final class EvictionTimes {

	/** A time that every key has been evicted since. */
	static final long NEVER_VALID = -1;

	private static final int STRIPES = 1 << 14;

	private final long start = System.nanoTime();

	private final AtomicLong latest = new AtomicLong();

	private final AtomicLong everything = new AtomicLong();

	private final AtomicInteger halfDone = new AtomicInteger();

	private final AtomicLongArray stripes = new AtomicLongArray(STRIPES);

	/** Returns a time after every eviction so far, and before all later ones. */
	long now() {
		return this.latest.get();
	}

	/** Returns a time before all evictions since a reading of the JVM's clock. */
	long at(long nanoTime) {
		return nanoTime - this.start - 1;
	}

	/** Notes the eviction of a key, or with {@link KeyForms#NONE} of a whole cache. */
	void evicted(long cache, long form) {
		this.stripes.accumulateAndGet(stripe(cache, form), next(), Math::max);
	}

	void evictedEverything() {
		this.everything.accumulateAndGet(next(), Math::max);
	}

	/**
	 * Runs evictions that belong together. Meanwhile, a load for one cache could read
	 * what another has yet to evict.
	 */
	void together(int caches, Runnable evictions) {
		int several = (caches > 1) ? 1 : 0;
		this.halfDone.addAndGet(several);
		try {
			evictions.run();
		}
		finally {
			this.halfDone.addAndGet(-several);
		}
	}

	boolean isHalfDone() {
		return this.halfDone.get() > 0;
	}

	boolean isEvictedSince(long time, long cache, long form) {
		return this.stripes.get(stripe(cache, form)) > time || this.stripes.get(stripe(cache, KeyForms.NONE)) > time
				|| this.everything.get() > time;
	}

	private long next() {
		return this.latest.updateAndGet((last) -> Math.max(last + 1, System.nanoTime() - this.start));
	}

	private static int stripe(long cache, long form) {
		return (int) ((cache + form) >>> Integer.SIZE) & (STRIPES - 1);
	}

}
