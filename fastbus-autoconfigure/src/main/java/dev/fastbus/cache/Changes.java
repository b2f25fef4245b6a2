package dev.fastbus.cache;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;

/**
 * What one call or one transaction does to one cache. Not thread-safe.
 */
final class Changes {

	/** With more evicted keys than this, the cache is cleared instead. */
	static final int MAX_KEYS = 10_000;

	private final Map<Object, Long> evicted = new HashMap<>();

	private final Map<Object, Value> values = new HashMap<>();

	private boolean cleared;

	void evict(Object key, long form) {
		this.values.remove(key);
		if (!this.cleared) {
			this.evicted.put(key, form);
		}
		if (this.evicted.size() > MAX_KEYS) {
			clear();
		}
	}

	void clear() {
		this.cleared = true;
		this.evicted.clear();
		dropValues();
	}

	void keep(Object key, Value value, long maxValues) {
		if (this.values.size() < maxValues || this.values.containsKey(key)) {
			this.values.put(key, value);
		}
	}

	void dropValues() {
		this.values.clear();
	}

	boolean isCleared() {
		return this.cleared;
	}

	/** Returns the evicted keys, each with its form. */
	Map<Object, Long> evicted() {
		return this.evicted;
	}

	/** Returns the values to keep, which come after the evictions. */
	Map<Object, Value> values() {
		return this.values;
	}

	/** Tells whether the cache's own value for a key is outdated by these changes. */
	boolean hides(Object key) {
		return this.cleared || this.evicted.containsKey(key);
	}

	/** Returns what the other instances must evict. */
	Collection<Long> forms() {
		return (this.cleared || this.evicted.containsValue(KeyForms.NONE)) ? List.of(KeyForms.NONE)
				: this.evicted.values();
	}

	/**
	 * A value on its way into the cache.
	 *
	 * @param value the value
	 * @param form its key's form
	 * @param since when the work that produced it began, among the {@link EvictionTimes}
	 */
	record Value(@Nullable Object value, long form, long since) {
	}

}
