package dev.fastbus.cache;

import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;

import dev.fastbus.support.Deadline;

/**
 * When a thread last missed each of some keys. Code that gets, loads and puts by itself
 * began its load then.
 */
final class RecentMisses {

	private static final int MAX_MISSES = 256;

	private static final Duration LONGEST_LOAD = Duration.ofMinutes(1);

	private static final ThreadLocal<RecentMisses> OF_THREAD = ThreadLocal.withInitial(RecentMisses::new);

	// By the cache's identity and the key's hash, which keep neither alive.
	private final Map<Long, Long> times = new LinkedHashMap<>();

	// The oldest miss that found no room stands for all of them.
	private long overflow = Long.MAX_VALUE;

	private Deadline overflowEnds = Deadline.after(Duration.ZERO);

	static RecentMisses ofThread() {
		return OF_THREAD.get();
	}

	void note(LocalCache cache, Object key, long time) {
		this.times.put(tag(cache, key), time);
		if (this.times.size() > MAX_MISSES) {
			Iterator<Long> oldest = this.times.values().iterator();
			if (this.overflowEnds.hasPassed()) {
				this.overflow = Long.MAX_VALUE;
				this.overflowEnds = Deadline.after(LONGEST_LOAD);
			}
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
		return (time != null) ? time : this.overflowEnds.hasPassed() ? now : Math.min(this.overflow, now);
	}

	void forget(LocalCache cache) {
		this.times.keySet().removeIf((tag) -> (int) (tag >>> Integer.SIZE) == System.identityHashCode(cache));
	}

	private static long tag(LocalCache cache, Object key) {
		return ((long) System.identityHashCode(cache) << Integer.SIZE) | Integer.toUnsignedLong(key.hashCode());
	}

}
