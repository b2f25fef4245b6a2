package dev.fastbus.sample;

import java.time.Duration;

import dev.fastbus.Broadcaster;
import io.micrometer.core.instrument.MeterRegistry;
import org.jspecify.annotations.Nullable;

import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.EventListener;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/**
 * Runs one bounded load at a time.
 */
@RestController
final class LoadController {

	private static final int MAX_RATE = 5000;

	private static final int MAX_SECONDS = 120;

	private final Broadcaster broadcaster;

	private final MeterRegistry registry;

	private @Nullable Load load;

	LoadController(Broadcaster broadcaster, MeterRegistry registry) {
		this.broadcaster = broadcaster;
		this.registry = registry;
	}

	@PostMapping("/api/load")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	synchronized void start(@RequestParam(defaultValue = "500") int rate,
			@RequestParam(defaultValue = "60") int seconds) {
		BadInput.requireRange("rate", rate, MAX_RATE);
		BadInput.requireRange("seconds", seconds, MAX_SECONDS);
		if (!remaining().isZero()) {
			throw new ResponseStatusException(HttpStatus.CONFLICT, "A load is running. DELETE /api/load stops it.");
		}
		this.load = Load.start(this.broadcaster, this.registry, rate, Duration.ofSeconds(seconds));
	}

	@DeleteMapping("/api/load")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	@EventListener(ContextClosedEvent.class)
	synchronized void stop() {
		if (this.load != null) {
			this.load.stop();
		}
	}

	synchronized Duration remaining() {
		return (this.load != null) ? this.load.remaining() : Duration.ZERO;
	}

}
