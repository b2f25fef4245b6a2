package dev.fastbus.metrics;

import java.util.List;
import java.util.Objects;
import java.util.function.ToLongFunction;

import dev.fastbus.retention.DiskUse;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.MultiGauge.Row;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import org.jspecify.annotations.Nullable;

/**
 * The gauges of a bus's room on disk. They appear with the first measurement.
 */
final class DiskMeters {

	private final TaggedMeters meters;

	private final MultiGauge held;

	private volatile @Nullable DiskUse latest;

	DiskMeters(TaggedMeters meters) {
		this.meters = meters;
		this.held = meters.gauges("storage.held", "Trimmed, but not reusable until the holder's old snapshot ends",
				BaseUnits.BYTES);
	}

	synchronized void show(DiskUse use) {
		boolean first = this.latest == null;
		this.latest = use;
		if (first) {
			this.meters.bytes("storage.disk", "The size of the bus's files", () -> read(DiskUse::diskBytes));
			this.meters.bytes("storage.retained", "The size of the log, as retention counts it",
					() -> read(DiskUse::retainedBytes));
		}
		this.held.register(List.of(Row.of(Tags.of("holder", Objects.requireNonNullElse(use.holder(), "none")),
				() -> read(DiskUse::heldBytes))));
	}

	private long read(ToLongFunction<DiskUse> value) {
		return value.applyAsLong(Objects.requireNonNull(this.latest));
	}

}
