package dev.fastbus.cache;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Stream;

import dev.fastbus.support.Locks;
import org.jspecify.annotations.Nullable;

import org.springframework.cache.Cache;
import org.springframework.cache.support.AbstractValueAdaptingCache;

/**
 * One of the application's caches on this instance, with an index from forms to its keys.
 * <p>
 * An eviction is noted in the {@link EvictionTimes} before it takes the lock, and a value
 * is checked against them under the lock. So either the check or the removal catches a
 * load that an eviction has overtaken. Reads take no lock.
 */
final class LocalCache {

	private static final int LEAST_INDEX_LIMIT = 256;

	private final Cache target;

	private final long id;

	private final Storage storage;

	private final EvictionTimes times;

	private final SharedLoads loads = new SharedLoads();

	private final ReentrantLock lock = new ReentrantLock();

	private Map<Long, List<Object>> index = new HashMap<>();

	private int indexLimit = LEAST_INDEX_LIMIT;

	private volatile boolean retired;

	LocalCache(Cache target, EvictionTimes times) {
		this.target = target;
		this.id = KeyForms.of(target.getName());
		this.storage = Storage.of(target);
		this.times = times;
		// Whatever it has may be older than an eviction, and is not in the index.
		target.clear();
	}

	Cache target() {
		return this.target;
	}

	/** Returns the form of its name, by which other instances know it. */
	long id() {
		return this.id;
	}

	SharedLoads loads() {
		return this.loads;
	}

	/** Returns how many values one transaction may hold back for it. */
	long maxHeldValues() {
		return Math.min(this.storage.capacity(), Changes.MAX_KEYS);
	}

	boolean allowsNull() {
		return !(this.target instanceof AbstractValueAdaptingCache adapting) || adapting.isAllowNullValues();
	}

	Cache.@Nullable ValueWrapper get(Object key) {
		return this.retired ? null : this.target.get(key);
	}

	boolean holds(Object key) {
		return this.storage.holds().test(key);
	}

	/**
	 * Ends its use, because its manager has replaced it and no eviction will reach it.
	 */
	void retire() {
		this.retired = true;
	}

	boolean isEvictedSince(long time, long form) {
		return this.times.isEvictedSince(time, this.id, form);
	}

	/** Evicts, and then keeps the values that no other eviction has overtaken. */
	void apply(Changes changes) {
		Locks.run(this.lock, () -> {
			Map<Object, Changes.Value> values = new HashMap<>(changes.values());
			values.values().removeIf((value) -> isEvictedSince(value.since(), value.form()));
			if (changes.isCleared()) {
				evict(KeyForms.NONE);
			}
			changes.evicted().forEach((key, form) -> {
				this.times.evicted(this.id, form);
				this.target.evict(key);
			});
			values.forEach(this::put);
		});
	}

	/** Evicts every key of a form, or all for {@link KeyForms#NONE}. */
	void evict(long form) {
		this.times.evicted(this.id, form);
		Locks.run(this.lock, () -> {
			if (form == KeyForms.NONE) {
				this.target.clear();
				this.index = new HashMap<>();
			}
			else {
				this.index.getOrDefault(form, List.of()).forEach(this.target::evict);
				this.index.remove(form);
			}
		});
	}

	<T extends @Nullable Object> T exclusively(Supplier<T> work) {
		return Locks.get(this.lock, work);
	}

	int indexSize() {
		return Locks.get(this.lock, () -> this.index.size());
	}

	private void put(Object key, Changes.Value value) {
		if (this.index.size() >= this.indexLimit) {
			prune();
		}
		List<Object> keys = this.index.getOrDefault(value.form(), List.of());
		if (value.form() != KeyForms.NONE && !keys.contains(key)) {
			this.index.put(value.form(), Stream.concat(keys.stream(), Stream.of(key)).toList());
		}
		this.target.put(key, value.value());
	}

	// The cache drops entries without a word. Looking each time that the index has
	// doubled costs each put a constant.
	private void prune() {
		this.index.values().removeIf((keys) -> keys.stream().noneMatch(this.storage.holds()));
		this.indexLimit = Math.max(LEAST_INDEX_LIMIT, 2 * this.index.size());
	}

}
