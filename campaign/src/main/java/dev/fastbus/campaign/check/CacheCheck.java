package dev.fastbus.campaign.check;

import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Event.Kind;
import dev.fastbus.campaign.history.Prices;

/**
 * Holds every cached read against the writes. A write that a failover lost proves
 * nothing, since the database itself then gives the earlier value again.
 */
final class CacheCheck {

	private final Evidence evidence;

	private final Violations violations;

	CacheCheck(Evidence evidence, Violations violations) {
		this.evidence = evidence;
		this.violations = violations;
	}

	void check() {
		Set<Long> unannounced = allEvents().filter((event) -> event.kind() == Kind.CACHE_LAPSED)
			.map(Event::id)
			.collect(Collectors.toSet());
		// Whoever read a value shows that it was committed, also if its writer was
		// killed.
		Replacements anywhere = replacements(allEvents().filter((event) -> !unannounced.contains(event.id())));
		for (Evidence.Life life : this.evidence.lives()) {
			Replacements here = replacements(
					life.cached().stream().filter((event) -> event.kind() == Kind.CACHE_WRITE));
			Set<Long> undone = life.cached()
				.stream()
				.filter((event) -> event.kind() == Kind.CACHE_UNDONE)
				.map(Event::id)
				.collect(Collectors.toSet());
			for (Event read : life.cached()) {
				if (read.kind() == Kind.CACHE_HIT || read.kind() == Kind.CACHE_MISS) {
					check("life " + life.number() + " read " + read.id(), read, anywhere, here, undone);
				}
			}
		}
	}

	private Stream<Event> allEvents() {
		return this.evidence.lives().stream().flatMap((life) -> life.cached().stream());
	}

	private void check(String what, Event read, Replacements anywhere, Replacements here, Set<Long> undone) {
		Long version = this.evidence.prices().get(read.id());
		if (undone.contains(read.id())) {
			this.violations.add(Rule.STALE, what + ", which was rolled back");
		}
		else if (version != null && here.age(read, version) > 0) {
			this.violations.add(Rule.STALE, what + " after it had replaced it itself");
		}
		else if (version != null && anywhere.age(read, version) > this.evidence.staleness().toNanos()) {
			this.violations.add(Rule.STALE,
					what + " " + Duration.ofNanos(anywhere.age(read, version)).toMillis() + "ms after its eviction");
		}
	}

	private Replacements replacements(Stream<Event> events) {
		Map<Integer, NavigableMap<Long, Long>> byKey = new HashMap<>();
		events.forEach((event) -> {
			Long version = this.evidence.prices().get(event.id());
			if (version != null) {
				byKey.computeIfAbsent(Prices.key(event.id()), (key) -> new TreeMap<>())
					.merge(version, event.batch(), Math::min);
			}
		});
		for (NavigableMap<Long, Long> times : byKey.values()) {
			long earliest = Long.MAX_VALUE;
			for (Map.Entry<Long, Long> time : times.descendingMap().entrySet()) {
				earliest = Math.min(earliest, time.getValue());
				time.setValue(earliest);
			}
		}
		return new Replacements(byKey);
	}

	/**
	 * When values were replaced.
	 *
	 * @param byKey for each version, when it or a later one is known to have been
	 * committed
	 */
	private record Replacements(Map<Integer, NavigableMap<Long, Long>> byKey) {

		/** Returns how long before a read began its value had been replaced, at least. */
		long age(Event read, long version) {
			Map.Entry<Long, Long> next = this.byKey.getOrDefault(Prices.key(read.id()), Collections.emptyNavigableMap())
				.higherEntry(version);
			return (next != null) ? read.sequence() - next.getValue() : 0;
		}

	}

}
