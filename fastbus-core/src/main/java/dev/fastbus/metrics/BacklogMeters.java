package dev.fastbus.metrics;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;

import dev.fastbus.BusSetting;
import dev.fastbus.retention.BacklogObserver;
import dev.fastbus.retention.DiskUse;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.LogTrimmer.Limits;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.MultiGauge.Row;
import io.micrometer.core.instrument.Tags;

/**
 * The gauges that each durable listener of a bus has, for as long as it exists, and those
 * of its disk.
 */
final class BacklogMeters implements BacklogObserver {

	private final MultiGauge lag;

	private final MultiGauge age;

	private final MultiGauge retentionUsed;

	private final DiskMeters disk;

	private volatile Map<String, Measurement> latest = Map.of();

	BacklogMeters(TaggedMeters meters) {
		this.lag = meters.gauges("durable.lag", "Log entries that a durable listener has yet to pass", null);
		this.age = meters.gauges("durable.lag.age", "How long ago the first of those entries was stored", "seconds");
		this.retentionUsed = meters.gauges("durable.retention.used",
				"How near retention is to overtaking a durable listener, which it does at 1", null);
		this.disk = new DiskMeters(meters);
	}

	@Override
	public synchronized void measured(List<Backlog> backlogs, Limits limits) {
		this.latest = backlogs.stream()
			.collect(Collectors.toMap(Backlog::listener, (backlog) -> new Measurement(backlog, limits)));
		show(this.lag, (each) -> each.backlog().entries());
		show(this.age, Measurement::seconds);
		show(this.retentionUsed, Measurement::retentionUsed);
	}

	@Override
	public void measured(DiskUse use) {
		this.disk.show(use);
	}

	// A gauge stays registered while its listener exists, so no scrape finds it missing.
	private void show(MultiGauge gauges, ToDoubleFunction<Measurement> value) {
		gauges.register(this.latest.keySet().stream().map((name) -> Row.of(Tags.of("listener", name), () -> {
			Measurement measurement = this.latest.get(name);
			return (measurement != null) ? value.applyAsDouble(measurement) : Double.NaN;
		})).toList());
	}

	private record Measurement(Backlog backlog, Limits limits) {

		double seconds() {
			return this.backlog.age().toMillis() / 1000.0;
		}

		double retentionUsed() {
			Duration maxAge = this.limits.maxAge();
			boolean ages = this.backlog.sequence() < this.limits.ageThrough();
			double ofAge = (maxAge != null && ages) ? (double) this.backlog.age().toMillis() / maxAge.toMillis() : 0;
			double ofSize = (this.limits.maxBytes() != BusSetting.ANY_SIZE)
					? (double) this.backlog.bytes() / this.limits.maxBytes() : 0;
			return this.backlog.overtaken() ? 1 : Math.min(1, Math.max(ofAge, ofSize));
		}

	}

}
