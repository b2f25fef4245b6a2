package dev.fastbus.cache;

import java.util.OptionalLong;

import org.jspecify.annotations.Nullable;

/**
 * When the calling thread last missed a key. Code that gets, loads and puts by itself
 * began its load then.
 */
final class LastMiss {

	// The cache's identity, the key's hash and the time. Numbers keep no class alive.
	private static final ThreadLocal<long @Nullable []> MISS = new ThreadLocal<>();

	private LastMiss() {
	}

	static void note(LocalCache cache, Object key, long since) {
		MISS.set(new long[] { System.identityHashCode(cache), key.hashCode(), since });
	}

	/**
	 * Forgets the miss if it was of this key, or with no key of this cache.
	 * @return its time among the {@link EvictionTimes}, if so
	 */
	static OptionalLong take(LocalCache cache, @Nullable Object key) {
		long[] miss = MISS.get();
		if (miss == null || miss[0] != System.identityHashCode(cache) || (key != null && miss[1] != key.hashCode())) {
			return OptionalLong.empty();
		}
		MISS.remove();
		return OptionalLong.of(miss[2]);
	}

}
