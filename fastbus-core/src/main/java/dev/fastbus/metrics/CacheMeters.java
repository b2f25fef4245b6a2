package dev.fastbus.metrics;

import java.time.Duration;
import java.util.function.Supplier;

import io.micrometer.core.instrument.Counter;

/**
 * The {@code fastbus.cache.*} meters. They count what this instance did to its own
 * caches.
 */
public final class CacheMeters {

	private final Counter localEvictions;

	private final Counter remoteEvictions;

	private final Counter localClears;

	private final Counter remoteClears;

	private final Counter gapClears;

	private final Counter readThroughs;

	CacheMeters(TaggedMeters meters, Supplier<Duration> staleness) {
		this.localEvictions = evictions(meters, "local");
		this.remoteEvictions = evictions(meters, "remote");
		this.localClears = clears(meters, "local");
		this.remoteClears = clears(meters, "remote");
		this.gapClears = clears(meters, "gap");
		this.readThroughs = meters.counter("cache.read.throughs",
				"Reads that passed a cache by because it might be too stale");
		meters.age("cache.staleness", "The age of the oldest eviction that may not have been applied", staleness);
	}

	private static Counter evictions(TaggedMeters meters, String cause) {
		return meters.with("cause", cause)
			.counter("cache.evictions", "Keys that were evicted, whether or not they were cached");
	}

	private static Counter clears(TaggedMeters meters, String cause) {
		return meters.with("cause", cause)
			.counter("cache.clears", "Times that a cache, or at a gap every cache, was cleared");
	}

	public void evicted(boolean local, int keys) {
		(local ? this.localEvictions : this.remoteEvictions).increment(keys);
	}

	public void cleared(boolean local) {
		(local ? this.localClears : this.remoteClears).increment();
	}

	public void clearedAtGap() {
		this.gapClears.increment();
	}

	public void readThrough() {
		this.readThroughs.increment();
	}

}
