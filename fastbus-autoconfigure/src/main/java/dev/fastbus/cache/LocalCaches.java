package dev.fastbus.cache;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

import org.jspecify.annotations.Nullable;

import org.springframework.cache.Cache;

/**
 * All the caches of this instance, by the ids that other instances know them by.
 */
final class LocalCaches {

	private final EvictionTimes times = new EvictionTimes();

	// Two managers may each have a cache of one name.
	private final Map<Long, List<LocalCache>> byId = new ConcurrentHashMap<>();

	EvictionTimes times() {
		return this.times;
	}

	/**
	 * Takes on a cache, unless another manager has brought it already.
	 * @param replaced the one that its manager had under that name before
	 */
	synchronized LocalCache add(Cache target, @Nullable LocalCache replaced) {
		List<LocalCache> namesakes = this.byId.computeIfAbsent(KeyForms.of(target.getName()),
				(id) -> new CopyOnWriteArrayList<>());
		LocalCache cache = namesakes.stream()
			.filter((known) -> known.target().equals(target))
			.findFirst()
			.orElseGet(() -> new LocalCache(target, this.times));
		if (!namesakes.contains(cache)) {
			namesakes.add(cache);
		}
		if (replaced != null && !replaced.equals(cache)) {
			replaced.retire();
			namesakes.remove(replaced);
		}
		return cache;
	}

	void evict(long id, long form) {
		// Also for a cache that a load under way has yet to create.
		this.times.evicted(id, form);
		this.byId.getOrDefault(id, List.of()).forEach((cache) -> cache.evict(form));
	}

	void clearAll() {
		this.times.together(this.byId.size(), () -> {
			this.times.evictedEverything();
			this.byId.values().forEach((namesakes) -> namesakes.forEach((cache) -> cache.evict(KeyForms.NONE)));
		});
	}

}
