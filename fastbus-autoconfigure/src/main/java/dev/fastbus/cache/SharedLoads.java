package dev.fastbus.cache;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

import org.jspecify.annotations.Nullable;

/**
 * The loads of one cache that callers of the same key share. Unlike the cache's own
 * locking, it holds up no eviction, and lets no caller share a load that is too old.
 */
final class SharedLoads {

	private final Map<Object, Load> loads = new ConcurrentHashMap<>();

	/**
	 * Offers a load.
	 * @param usable tells whether the caller may take the value of another load
	 * @return the load to wait for, or the given one, which the caller must {@link #end}
	 */
	Load join(Object key, Load own, Predicate<Load> usable) {
		return Objects
			.requireNonNull(this.loads.merge(key, own, (running, same) -> usable.test(running) ? running : own));
	}

	void end(Object key, Load load, @Nullable Object value, @Nullable Throwable failure) {
		this.loads.remove(key, load);
		if (failure != null) {
			load.result().completeExceptionally(failure);
		}
		else {
			load.result().complete(value);
		}
	}

	/**
	 * One call of a loader.
	 *
	 * @param since when it began, among the {@link EvictionTimes}
	 * @param nanoTime the same by the JVM's clock
	 * @param thread the thread that began it
	 * @param result its result
	 */
	record Load(long since, long nanoTime, Thread thread, CompletableFuture<@Nullable Object> result) {

		Load(long since) {
			this(since, System.nanoTime(), Thread.currentThread(), new CompletableFuture<>());
		}

	}

}
