package dev.fastbus.metrics;

import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

import dev.fastbus.spool.SpoolStatus;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.binder.BaseUnits;

/**
 * The gauges of the spool.
 */
public final class SpoolMeters {

	private SpoolMeters() {
	}

	public static void register(MeterRegistry registry, Supplier<SpoolStatus> status) {
		Gauge.builder("fastbus.spool.size", () -> status.get().size())
			.description("The size of the segments in this process's slot")
			.baseUnit(BaseUnits.BYTES)
			.register(registry);
		Gauge.builder("fastbus.spool.capacity", () -> status.get().maxSize())
			.description("The size at which broadcasts wait and are then rejected")
			.baseUnit(BaseUnits.BYTES)
			.register(registry);
		Gauge.builder("fastbus.spool.orphaned.size", () -> status.get().orphanedSize())
			.description("The size of the segments of dead processes that this one is forwarding")
			.baseUnit(BaseUnits.BYTES)
			.register(registry);
		TimeGauge.builder("fastbus.spool.oldest.age", () -> status.get().oldestAge().toNanos(), TimeUnit.NANOSECONDS)
			.description("How long ago the oldest spooled message was accepted, by whichever process")
			.register(registry);
		Gauge.builder("fastbus.spool.paused", () -> status.get().isPaused() ? 1 : 0)
			.description("1 while spooled messages wait and cannot be forwarded")
			.register(registry);
		Gauge.builder("fastbus.spool.damaged.files", () -> status.get().damagedFiles().size())
			.description("Damaged files that were set aside for an operator")
			.register(registry);
		Gauge.builder("fastbus.spool.refused.slots", () -> status.get().refusedSlots().size())
			.description("Slots that are left untouched because they cannot be read or belong to another bus")
			.register(registry);
	}

}
