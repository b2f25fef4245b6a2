package dev.fastbus.actuate;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

import dev.fastbus.actuate.BusHealth.Part;
import dev.fastbus.metrics.BroadcastMeters;

import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.boot.health.contributor.Status;

/**
 * Reports {@link BusHealth} to Actuator. It leaves liveness alone: a restart mends no
 * database, and throws away what is queued in memory.
 */
public final class FastbusHealthIndicator implements HealthIndicator {

	private final BusHealth bus;

	public FastbusHealthIndicator(BusHealth bus) {
		this.bus = bus;
	}

	@Override
	public Health health() {
		if (!this.bus.isRunning()) {
			return Health.outOfService().build();
		}
		Health.Builder health = Health.up();
		for (Part part : Part.values()) {
			if (this.bus.has(part)) {
				List<String> problems = this.bus.problems(part);
				health.withDetail(BroadcastMeters.tagValue(part), details(problems, this.bus.warnings(part)));
				if (!problems.isEmpty()) {
					health.down();
				}
			}
		}
		return health.build();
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
