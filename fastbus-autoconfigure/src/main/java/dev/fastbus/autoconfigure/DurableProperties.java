package dev.fastbus.autoconfigure;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;

import dev.fastbus.log.Backoff;
import dev.fastbus.receive.DurableSettings;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * How durable listeners run.
 *
 * @param lease How long an instance that has gone silent keeps a listener before another
 * takes over.
 * @param maxAttempts Most calls for one message or gap.
 * @param initialBackoff Longest pause after the first failure. It doubles with each one.
 * @param maxBackoff Longest pause between attempts.
 * @param onFailure What to do when the last attempt fails.
 * @param listeners Settings for single listeners, by name.
 */
@ConfigurationProperties("fastbus.durable")
public record DurableProperties(@DefaultValue("10s") Duration lease, @DefaultValue("10") int maxAttempts,
		@DefaultValue("100ms") Duration initialBackoff, @DefaultValue("30s") Duration maxBackoff,
		@DefaultValue("stop") OnFailure onFailure, @DefaultValue Map<String, Listener> listeners) {

	private static final Duration SHORTEST_LEASE = Duration.ofMillis(100);

	public DurableProperties {
		PropertyChecks.check(lease.compareTo(SHORTEST_LEASE) >= 0 && lease.compareTo(Duration.ofDays(7)) <= 0,
				"durable.lease", lease, "It must be from 100ms to 7d.");
		PropertyChecks.positive("durable.max-attempts", maxAttempts);
		PropertyChecks.positive("durable.initial-backoff", initialBackoff);
		PropertyChecks.positive("durable.max-backoff", maxBackoff);
		PropertyChecks.check(initialBackoff.compareTo(maxBackoff) <= 0, "durable.initial-backoff", initialBackoff,
				"It must not exceed fastbus.durable.max-backoff (" + maxBackoff + ").");
		listeners.forEach((name, listener) -> PropertyChecks.positive("durable.listeners." + name + ".max-attempts",
				Objects.requireNonNullElse(listener.maxAttempts(), maxAttempts)));
	}

	DurableSettings toSettings() {
		return new DurableSettings(this.lease, (name) -> {
			Listener own = this.listeners.getOrDefault(name, new Listener(null, null));
			return new DurableSettings.Policy(Objects.requireNonNullElse(own.maxAttempts(), this.maxAttempts),
					new Backoff(this.initialBackoff, this.maxBackoff),
					Objects.requireNonNullElse(own.onFailure(), this.onFailure) == OnFailure.SKIP);
		});
	}

	/**
	 * What a listener does about an entry on which every attempt failed.
	 */
	public enum OnFailure {

		/** Stay before the entry until the listener is moved or its owner restarts. */
		STOP,

		/** Log and count the entry, and go on. */
		SKIP

	}

	/**
	 * Settings for one listener.
	 *
	 * @param maxAttempts Most calls for one message or gap.
	 * @param onFailure What to do when the last attempt fails.
	 */
	public record Listener(@Nullable Integer maxAttempts, @Nullable OnFailure onFailure) {
	}

}
