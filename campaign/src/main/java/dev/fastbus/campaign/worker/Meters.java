package dev.fastbus.campaign.worker;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastFailure;
import dev.fastbus.DeliveryMode;

/**
 * Reads the meters, and counts what the error handlers are told.
 */
final class Meters implements BroadcastErrorHandler {

	private final MeterRegistry registry;

	private final Map<DeliveryMode, Long> reported = new ConcurrentHashMap<>();

	Meters(MeterRegistry registry) {
		this.registry = registry;
	}

	@Override
	public void handle(BroadcastFailure failure) {
		this.reported.merge(failure.mode(), failure.count(), Long::sum);
	}

	/**
	 * Returns the values under names such as {@code retry.stored}.
	 */
	Map<String, Long> read() {
		Map<String, Long> values = new TreeMap<>();
		for (DeliveryMode mode : DeliveryMode.values()) {
			for (String name : List.of("accepted", "recovered", "stored", "discarded", "indoubt", "deferred")) {
				values.put(mode.label() + "." + name, count(name, mode));
			}
			values.put(mode.label() + ".pending",
					(long) this.registry.get("fastbus.messages.pending").tag("mode", mode.label()).gauge().value());
			values.put(mode.label() + ".reported", this.reported.getOrDefault(mode, 0L));
		}
		return values;
	}

	boolean handlerIsUpToDate() {
		return Stream.of(DeliveryMode.values())
			.allMatch((
					mode) -> this.reported.getOrDefault(mode, 0L) >= count("discarded", mode) + count("indoubt", mode));
	}

	private long count(String name, DeliveryMode mode) {
		return (long) this.registry.get("fastbus.messages." + name)
			.tag("mode", mode.label())
			.counters()
			.stream()
			.mapToDouble(Counter::count)
			.sum();
	}

}
