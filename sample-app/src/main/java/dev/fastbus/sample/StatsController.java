package dev.fastbus.sample;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.DeliveryMode;
import io.micrometer.core.instrument.MeterRegistry;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * Feeds the page's charts from the meters that Prometheus would scrape.
 */
@RestController
final class StatsController {

	private static final List<String> METERS = List.of("accepted", "stored", "pending", "discarded", "indoubt",
			"rejected");

	private final MeterRegistry registry;

	private final LoadController load;

	private final FaultController faults;

	private final SecondInstance second;

	private final Duration retryTimeout;

	StatsController(MeterRegistry registry, LoadController load, FaultController faults, SecondInstance second,
			@Value("${fastbus.retry.timeout:60s}") Duration retryTimeout) {
		this.registry = registry;
		this.load = load;
		this.faults = faults;
		this.second = second;
		this.retryTimeout = retryTimeout;
	}

	@GetMapping("/api/stats")
	Stats stats() {
		Map<String, Map<String, Long>> modes = new LinkedHashMap<>();
		for (DeliveryMode mode : DeliveryMode.values()) {
			Map<String, Long> values = new LinkedHashMap<>();
			METERS.forEach((name) -> values.put(name, sum("fastbus.messages." + name, mode)));
			values.put("retries", sum("fastbus.write.retries", mode));
			values.put("thrown", sum(Load.THROWN, mode));
			modes.put(mode.label(), values);
		}
		return new Stats(System.currentTimeMillis(), modes, this.load.remaining().toMillis(), this.faults.state(),
				this.retryTimeout.toSeconds(), this.second.isRunning());
	}

	private long sum(String name, DeliveryMode mode) {
		return (long) this.registry.find(name)
			.tag("mode", mode.label())
			.meters()
			.stream()
			.mapToDouble((meter) -> meter.measure().iterator().next().getValue())
			.sum();
	}

	record Stats(long time, Map<String, Map<String, Long>> modes, long loadMillisLeft,
			FaultController.@Nullable State fault, long retrySeconds, boolean secondInstance) {
	}

}
