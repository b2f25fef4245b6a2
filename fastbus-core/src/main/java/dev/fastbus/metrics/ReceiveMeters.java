package dev.fastbus.metrics;

import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;

import dev.fastbus.Gap;
import dev.fastbus.receive.ReceiveObserver;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Timer;

/**
 * The {@code fastbus.receive.*} meters.
 */
final class ReceiveMeters implements ReceiveObserver {

	private final Counter messages;

	private final Counter failures;

	private final Counter skipped;

	private final Counter deadLettered;

	private final Timer latency;

	private final Map<Gap.Reason, Counter> gaps = new EnumMap<>(Gap.Reason.class);

	ReceiveMeters(TaggedMeters meters) {
		this.messages = meters.counter("receive.messages", "Messages handed to subscriptions, once for each");
		this.failures = meters.counter("receive.failures",
				"Handler calls that threw, or whose payload could not be decoded");
		this.skipped = meters.counter("durable.skipped",
				"Entries that durable listeners passed over after their last attempt");
		this.deadLettered = meters.counter("durable.dead.lettered",
				"Messages that durable listeners set aside as dead letters");
		this.latency = meters.timer("receive.latency",
				"From storing a batch to handing its first matching message to a live subscription");
		for (Gap.Reason reason : Gap.Reason.values()) {
			this.gaps.put(reason, meters.with("reason", BusMeters.tagValue(reason))
				.counter("receive.gaps", "Gaps handed to subscriptions"));
		}
	}

	@Override
	public void skipped() {
		this.skipped.increment();
	}

	@Override
	public void messages(int count) {
		this.messages.increment(count);
	}

	@Override
	public void deadLettered() {
		this.deadLettered.increment();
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
