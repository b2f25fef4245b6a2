package dev.fastbus.cache;

import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;

/**
 * When a thread last missed each of some keys. Code that gets, loads and puts by itself
 * began its load then.
 */
final class RecentMisses {

	private static final int MAX_MISSES = 256;

	private static final Duration LONGEST_LOAD = Duration.ofMinutes(1);

	private static final ThreadLocal<RecentMisses> OF_THREAD = ThreadLocal
		.withInitial(() -> new RecentMisses(MonotonicClock.SYSTEM));

	// By the cache's identity and the key's hash, which keep neither alive.
	private final Map<Long, Long> times = new LinkedHashMap<>();

	private final MonotonicClock clock;

	// The oldest miss that found no room stands for all those of its period, until the
	// next period has ended too.
	private long overflow = Long.MAX_VALUE;

	private long earlierOverflow = Long.MAX_VALUE;

	private Deadline periodEnds;

	RecentMisses(MonotonicClock clock) {
		this.clock = clock;
		this.periodEnds = clock.now();
	}

	static RecentMisses ofThread() {
		return OF_THREAD.get();
	}

	void note(LocalCache cache, Object key, long time) {
		this.times.put(tag(cache, key), time);
		if (this.times.size() > MAX_MISSES) {
			Iterator<Long> oldest = this.times.values().iterator();
			ageOverflow();
			this.overflow = Math.min(this.overflow, oldest.next());
			oldest.remove();
		}
	}

	/**
	 * Forgets a miss.
	 * @param now the present among the {@link EvictionTimes}
	 * @return when the key may have been missed, or else the present
	 */
	long take(LocalCache cache, Object key, long now) {
		Long time = this.times.remove(tag(cache, key));
		if (time != null) {
			return time;
		}
		ageOverflow();
		return Math.min(Math.min(this.overflow, this.earlierOverflow), now);
	}

	private void ageOverflow() {
		if (this.periodEnds.hasPassed()) {
			this.earlierOverflow = this.periodEnds.plus(LONGEST_LOAD).hasPassed() ? Long.MAX_VALUE : this.overflow;
			this.overflow = Long.MAX_VALUE;
			this.periodEnds = this.clock.after(LONGEST_LOAD);
		}
	}

	void forget(LocalCache cache) {
		this.times.keySet().removeIf((tag) -> (int) (tag >>> Integer.SIZE) == System.identityHashCode(cache));
	}

	private static long tag(LocalCache cache, Object key) {
		return ((long) System.identityHashCode(cache) << Integer.SIZE) | Integer.toUnsignedLong(key.hashCode());
	}

}
