package dev.fastbus.actuate;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.Bus;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.health.BusHealth;
import dev.fastbus.health.BusHealth.Part;
import dev.fastbus.metrics.BusMeters;

import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;

/**
 * Reports {@link BusHealth} to Actuator. It leaves liveness alone: a restart mends no
 * database, and throws away what is queued in memory.
 */
public final class FastbusHealthIndicator implements HealthIndicator {

	private final Buses buses;

	public FastbusHealthIndicator(Buses buses) {
		this.buses = buses;
	}

	// The default bus's parts are at the top, and each named bus's under its name.
	@Override
	public Health health() {
		if (!this.buses.all().stream().allMatch((bus) -> bus.health().isRunning())) {
			return Health.outOfService().build();
		}
		Health.Builder health = Health.up();
		Map<String, Object> named = new LinkedHashMap<>();
		for (DefaultBus bus : this.buses.all()) {
			Map<String, Object> parts = parts(bus.health(), health);
			if (bus.name().equals(Bus.DEFAULT_NAME)) {
				health.withDetails(parts);
			}
			else {
				named.put(bus.name(), parts);
			}
		}
		return (named.isEmpty() ? health : health.withDetail("buses", named)).build();
	}

	private static Map<String, Object> parts(BusHealth bus, Health.Builder overall) {
		Map<String, Object> parts = new LinkedHashMap<>();
		for (Part part : Part.values()) {
			if (bus.has(part)) {
				List<String> problems = bus.problems(part);
				parts.put(BusMeters.tagValue(part), details(problems, bus.warnings(part)));
				if (!problems.isEmpty()) {
					overall.down();
				}
			}
		}
		return parts;
	}

	private static Map<String, Object> details(List<String> problems, List<String> warnings) {
		Map<String, Object> details = new LinkedHashMap<>();
		details.put("status", (problems.isEmpty() ? Status.UP : Status.DOWN).getCode());
		if (!problems.isEmpty()) {
			details.put("problems", problems);
		}
		if (!warnings.isEmpty()) {
			details.put("warnings", warnings);
		}
		return details;
	}

}
