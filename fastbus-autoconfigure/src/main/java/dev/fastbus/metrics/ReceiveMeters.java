package dev.fastbus.metrics;

import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;

import dev.fastbus.Gap;
import dev.fastbus.receive.DurableStatus;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.receive.Subscriptions;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;

/**
 * The {@code fastbus.receive.*} meters.
 */
public final class ReceiveMeters implements ReceiveObserver {

	private final MeterRegistry registry;

	private final Counter messages;

	private final Counter failures;

	private final Counter skipped;

	private final Timer latency;

	private final Map<Gap.Reason, Counter> gaps = new EnumMap<>(Gap.Reason.class);

	public ReceiveMeters(MeterRegistry registry) {
		this.registry = registry;
		this.messages = Counter.builder("fastbus.receive.messages")
			.description("Messages handed to subscriptions, once for each")
			.register(registry);
		this.failures = Counter.builder("fastbus.receive.failures")
			.description("Handler calls that threw, or whose payload could not be decoded")
			.register(registry);
		this.skipped = Counter.builder("fastbus.durable.skipped")
			.description("Entries that durable listeners passed over after their last attempt")
			.register(registry);
		this.latency = Timer.builder("fastbus.receive.latency")
			.description("From storing a batch to handing its first matching message to a live subscription")
			.register(registry);
		for (Gap.Reason reason : Gap.Reason.values()) {
			this.gaps.put(reason,
					Counter.builder("fastbus.receive.gaps")
						.description("Gaps handed to subscriptions")
						.tag("reason", BroadcastMeters.tagValue(reason))
						.register(registry));
		}
	}

	public void gauge(Subscriptions subscriptions) {
		Gauge.builder("fastbus.receive.lag", subscriptions, Subscriptions::maxLag)
			.description("Log entries between the slowest subscription and the last known head")
			.register(this.registry);
	}

	public static void gauge(DurableSubscriptions subscriptions, MeterRegistry registry) {
		Gauge.builder("fastbus.durable.stopped", subscriptions, ReceiveMeters::stopped)
			.description("Durable listeners that stopped on a failure on this instance")
			.register(registry);
	}

	private static double stopped(DurableSubscriptions subscriptions) {
		return (double) subscriptions.status()
			.stream()
			.filter((each) -> each.state() == DurableStatus.State.STOPPED)
			.count();
	}

	@Override
	public void skipped() {
		this.skipped.increment();
	}

	@Override
	public void message() {
		this.messages.increment();
	}

	@Override
	public void liveBatch(Instant stored) {
		// The database's clock may be ahead of this one, and a timer drops negative
		// samples.
		Duration age = Duration.between(stored, Instant.now());
		this.latency.record(age.isNegative() ? Duration.ZERO : age);
	}

	@Override
	public void gap(Gap.Reason reason) {
		Objects.requireNonNull(this.gaps.get(reason)).increment();
	}

	@Override
	public void failure() {
		this.failures.increment();
	}

}
