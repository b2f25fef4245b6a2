package dev.fastbus.metrics;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.BaseUnits;
import org.jspecify.annotations.Nullable;

/**
 * Registers meters that share some tags. Names are given without {@code fastbus.}.
 */
record TaggedMeters(MeterRegistry registry, Tags tags) {

	private static final String PREFIX = "fastbus.";

	TaggedMeters with(String tag, String value) {
		return new TaggedMeters(this.registry, this.tags.and(tag, value));
	}

	Counter counter(String name, String description) {
		return Counter.builder(PREFIX + name).description(description).tags(this.tags).register(this.registry);
	}

	void counter(String name, String description, Supplier<Number> count) {
		// The registry holds the state weakly, and the function strongly.
		FunctionCounter.builder(PREFIX + name, count, (same) -> count.get().doubleValue())
			.description(description)
			.tags(this.tags)
			.register(this.registry);
	}

	Timer timer(String name, String description) {
		return Timer.builder(PREFIX + name).description(description).tags(this.tags).register(this.registry);
	}

	DistributionSummary summary(String name, String description) {
		return DistributionSummary.builder(PREFIX + name)
			.description(description)
			.tags(this.tags)
			.register(this.registry);
	}

	void gauge(String name, String description, Supplier<Number> value) {
		Gauge.builder(PREFIX + name, value).description(description).tags(this.tags).register(this.registry);
	}

	MultiGauge gauges(String name, String description, @Nullable String unit) {
		return MultiGauge.builder(PREFIX + name)
			.description(description)
			.baseUnit(unit)
			.tags(this.tags)
			.register(this.registry);
	}

	void bytes(String name, String description, Supplier<Number> value) {
		Gauge.builder(PREFIX + name, value)
			.description(description)
			.baseUnit(BaseUnits.BYTES)
			.tags(this.tags)
			.register(this.registry);
	}

	void age(String name, String description, Supplier<Duration> value) {
		TimeGauge.builder(PREFIX + name, () -> value.get().toNanos(), TimeUnit.NANOSECONDS)
			.description(description)
			.tags(this.tags)
			.register(this.registry);
	}

}
