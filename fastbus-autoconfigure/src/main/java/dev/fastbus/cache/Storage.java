package dev.fastbus.cache;

import java.util.Map;
import java.util.function.Predicate;

import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.fastbus.FastbusException;
import org.jspecify.annotations.Nullable;

import org.springframework.cache.Cache;
import org.springframework.cache.caffeine.CaffeineCache;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;
import org.springframework.util.ClassUtils;

/**
 * What has to be known about the implementation of a local cache.
 *
 * @param holds tells whether it has a key, without counting as a use
 * @param capacity about how many values it holds at most
 */
record Storage(Predicate<Object> holds, long capacity) {

	private static final boolean CAFFEINE = isPresent("org.springframework.cache.caffeine.CaffeineCache")
			&& isPresent("com.github.benmanes.caffeine.cache.Cache");

	private static final boolean DECORATOR = isPresent(
			"org.springframework.cache.transaction.TransactionAwareCacheDecorator");

	/**
	 * Looks at a cache.
	 * @throws FastbusException if its values could not be kept coherent
	 */
	static Storage of(Cache cache) {
		if (cache instanceof ConcurrentMapCache simple) {
			return of(cache, ConcurrentMapCache.class, simple.getNativeCache(), Long.MAX_VALUE);
		}
		Storage caffeine = CAFFEINE ? Caffeine.storageOf(cache) : null;
		if (caffeine == null) {
			throw refused(cache,
					"it is a " + cache.getClass().getName() + ", and neither Caffeine's nor Spring's simple one");
		}
		return caffeine;
	}

	// A subclass may keep a value under another key.
	private static Storage of(Cache cache, Class<?> known, Map<Object, Object> entries, long capacity) {
		return new Storage((cache.getClass() == known) ? entries::containsKey : (key) -> cache.get(key) != null,
				capacity);
	}

	/** Takes off Spring's own handling of transactions, which this package replaces. */
	static Cache undecorated(Cache cache) {
		return DECORATOR ? Decorator.targetOf(cache) : cache;
	}

	private static FastbusException refused(Cache cache, String why) {
		return new FastbusException("The cache '" + cache.getName() + "' cannot be kept coherent: " + why
				+ ". To leave it as it is, add its name to fastbus.cache.exclude.");
	}

	private static boolean isPresent(String name) {
		return ClassUtils.isPresent(name, Storage.class.getClassLoader());
	}

	private static final class Caffeine {

		// Nothing tells how many values a weight allows.
		private static final long WEIGHTED_CAPACITY = 100;

		static @Nullable Storage storageOf(Cache cache) {
			if (!(cache instanceof CaffeineCache caffeine)) {
				return null;
			}
			var entries = caffeine.getNativeCache();
			if (entries instanceof LoadingCache) {
				throw refused(cache, "it has a CacheLoader, whose loads cannot be checked against evictions");
			}
			long capacity = entries.policy()
				.eviction()
				.map((bound) -> bound.isWeighted() ? Math.min(bound.getMaximum(), WEIGHTED_CAPACITY)
						: bound.getMaximum())
				.orElse(Long.MAX_VALUE);
			return of(cache, CaffeineCache.class, entries.asMap(), capacity);
		}

	}

	private static final class Decorator {

		static Cache targetOf(Cache cache) {
			return (cache instanceof TransactionAwareCacheDecorator decorator) ? targetOf(decorator.getTargetCache())
					: cache;
		}

	}

}
