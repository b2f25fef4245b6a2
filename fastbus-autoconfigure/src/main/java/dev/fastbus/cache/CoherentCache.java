package dev.fastbus.cache;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;

import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.AbstractCacheInvoker;

/**
 * What a wrapped manager gives out for a cache.
 * <p>
 * Spring calls {@link #put} both for a load, which must evict nothing elsewhere, and for
 * {@code @CachePut}, which must. But it asks the manager anew for each annotation of each
 * call. So each answer is a new object, which knows when that call began, and whether the
 * put follows its own miss. Any other put counts as a write.
 */
final class CoherentCache implements Cache {

	private static final String INTERCEPTOR = AbstractCacheInvoker.class.getName();

	private static final int FRAMES_TO_INTERCEPTOR = 8;

	private final CacheAccess access;

	private final long createdAt;

	// An object that threads share is soon past its first calls, so races here are
	// benign.
	private int calls;

	private @Nullable Miss firstMiss;

	CoherentCache(CacheAccess access) {
		this.access = access;
		this.createdAt = access.now();
	}

	/** Returns the application's own cache, which holds the values. */
	Cache target() {
		return this.access.cache().target();
	}

	@Override
	public String getName() {
		return target().getName();
	}

	@Override
	public Object getNativeCache() {
		return target().getNativeCache();
	}

	@Override
	public @Nullable ValueWrapper get(Object key) {
		int call = nextCall();
		ValueWrapper found = this.access.get(key);
		if (found == null) {
			CacheAccess.Start start = this.access.beginLoad();
			this.firstMiss = (call == 0) ? new Miss(key, start) : null;
			RecentMisses.ofThread().note(this.access.cache(), key, start.since());
		}
		return found;
	}

	@Override
	@SuppressWarnings("unchecked")
	public <T> @Nullable T get(Object key, @Nullable Class<T> type) {
		ValueWrapper found = get(key);
		Object value = (found != null) ? found.get() : null;
		if (value != null && type != null && !type.isInstance(value)) {
			throw new IllegalStateException(
					"The cached value is a " + value.getClass().getName() + ", not a " + type.getName());
		}
		return (T) value;
	}

	@Override
	@SuppressWarnings("unchecked")
	public <T> @Nullable T get(Object key, Callable<T> loader) {
		nextCall();
		ValueWrapper found = this.access.get(key);
		return (T) ((found != null) ? found.get() : new Loading(this.access, key).load(loader));
	}

	@Override
	public @Nullable CompletableFuture<?> retrieve(Object key) {
		ValueWrapper found = get(key);
		return (found != null)
				? CompletableFuture.completedFuture(this.access.cache().allowsNull() ? found : found.get()) : null;
	}

	@Override
	@SuppressWarnings("unchecked")
	public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
		nextCall();
		ValueWrapper found = this.access.get(key);
		return (CompletableFuture<T>) ((found != null) ? CompletableFuture.completedFuture(found.get())
				: new Loading(this.access, key).loadLater(loader));
	}

	@Override
	public void put(Object key, @Nullable Object value) {
		int call = nextCall();
		Miss miss = this.firstMiss;
		long sinceLastMiss = takeLastMiss(key);
		if (miss != null && miss.key().equals(key) && isCalledByInterceptor()) {
			if (call == 1) {
				this.access.keep(key, value, miss.start());
			}
			else {
				// As for a Mono that is subscribed to again.
				this.access.put(key, value, miss.start().since());
			}
		}
		else {
			this.access.put(key, value, (call == 0 && isCalledByInterceptor()) ? this.createdAt : sinceLastMiss);
		}
	}

	@Override
	public @Nullable ValueWrapper putIfAbsent(Object key, @Nullable Object value) {
		nextCall();
		return this.access.putIfAbsent(key, value, takeLastMiss(key));
	}

	@Override
	public void evict(Object key) {
		nextCall();
		takeLastMiss(key);
		this.access.evict(key, false);
	}

	@Override
	public boolean evictIfPresent(Object key) {
		nextCall();
		takeLastMiss(key);
		boolean present = this.access.cache().holds(key);
		this.access.evict(key, true);
		EarlyEvictions.repeatAfterMethod(() -> this.access.evict(key, false));
		return present;
	}

	@Override
	public void clear() {
		nextCall();
		RecentMisses.ofThread().forget(this.access.cache());
		this.access.clear(false);
	}

	@Override
	public boolean invalidate() {
		nextCall();
		RecentMisses.ofThread().forget(this.access.cache());
		boolean hadValues = target().invalidate();
		this.access.clear(true);
		EarlyEvictions.repeatAfterMethod(() -> this.access.clear(false));
		return hadValues;
	}

	private int nextCall() {
		int call = this.calls;
		if (call < 2) {
			this.calls = call + 1;
		}
		return call;
	}

	private long takeLastMiss(Object key) {
		return RecentMisses.ofThread().take(this.access.cache(), key, this.access.now());
	}

	private static boolean isCalledByInterceptor() {
		return StackWalker.getInstance()
			.walk((frames) -> frames.limit(FRAMES_TO_INTERCEPTOR)
				.anyMatch((frame) -> frame.getClassName().equals(INTERCEPTOR)));
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof CoherentCache that && this.access.equals(that.access);
	}

	@Override
	public int hashCode() {
		return this.access.hashCode();
	}

	@Override
	public String toString() {
		return "Coherent cache '" + getName() + "'";
	}

	private record Miss(Object key, CacheAccess.Start start) {
	}

}
