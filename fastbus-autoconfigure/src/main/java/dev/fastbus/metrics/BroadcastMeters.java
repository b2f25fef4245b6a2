package dev.fastbus.metrics;

import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.Lanes;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.BaseUnits;
import org.jspecify.annotations.Nullable;

/**
 * The meters of sending. All are registered at zero, because a counter that first appears
 * with its first loss shows no increase for an alert to see.
 */
public final class BroadcastMeters implements BroadcastObserver {

	private final MeterRegistry registry;

	private final Map<DeliveryMode, ModeMeters> modes = new EnumMap<>(DeliveryMode.class);

	public BroadcastMeters(MeterRegistry registry) {
		this.registry = registry;
		for (DeliveryMode mode : DeliveryMode.values()) {
			this.modes.put(mode, new ModeMeters(registry, Tags.of("mode", mode.label())));
		}
	}

	/**
	 * Spells a constant as a tag value.
	 * @param constant for example {@code QUEUE_FULL}
	 * @return for example {@code queue-full}
	 */
	public static String tagValue(Enum<?> constant) {
		return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
	}

	@Override
	public void registerGauges(Lanes lanes) {
		for (DeliveryMode mode : DeliveryMode.values()) {
			Tags tags = Tags.of("mode", mode.label());
			Gauge.builder("fastbus.messages.pending", () -> lanes.status(mode).messages())
				.description("Accepted messages that have no outcome yet")
				.tags(tags)
				.register(this.registry);
			Gauge.builder("fastbus.queue.size", () -> lanes.status(mode).bytes())
				.description("The size of the pending messages")
				.baseUnit(BaseUnits.BYTES)
				.tags(tags)
				.register(this.registry);
			TimeGauge
				.builder("fastbus.queue.oldest.age", () -> lanes.status(mode).oldestAge().toNanos(),
						TimeUnit.NANOSECONDS)
				.description("How long ago the oldest pending message was accepted")
				.tags(tags)
				.register(this.registry);
		}
	}

	@Override
	public void accepted(DeliveryMode mode, long messages) {
		of(mode).accepted.increment((double) messages);
	}

	@Override
	public void recovered(DeliveryMode mode, long messages) {
		of(mode).recovered.increment((double) messages);
	}

	@Override
	public void settled(DeliveryMode mode, Outcome outcome, long messages) {
		of(mode).counterOf(outcome).increment((double) messages);
	}

	@Override
	public void rejected(DeliveryMode mode, @Nullable Reason reason, long messages) {
		ModeMeters meters = of(mode);
		((reason != null) ? Objects.requireNonNull(meters.rejected.get(reason)) : meters.invalid)
			.increment((double) messages);
	}

	@Override
	public void attempted(DeliveryMode mode, int messages, long nanos) {
		of(mode).writeDuration.record(nanos, TimeUnit.NANOSECONDS);
		of(mode).batchMessages.record(messages);
	}

	@Override
	public void retried(DeliveryMode mode) {
		of(mode).retries.increment();
	}

	private ModeMeters of(DeliveryMode mode) {
		return Objects.requireNonNull(this.modes.get(mode));
	}

	private static final class ModeMeters {

		final Counter accepted;

		final Counter recovered;

		final Counter stored;

		final Counter inDoubt;

		final Counter deferred;

		final Counter invalid;

		final Counter retries;

		final Map<DiscardReason, Counter> discarded = new EnumMap<>(DiscardReason.class);

		final Map<Reason, Counter> rejected = new EnumMap<>(Reason.class);

		final Timer writeDuration;

		final DistributionSummary batchMessages;

		ModeMeters(MeterRegistry registry, Tags tags) {
			this.accepted = messages(registry, "accepted", "that were accepted", tags);
			this.recovered = messages(registry, "recovered", "that an earlier run left in the spool", tags);
			this.stored = messages(registry, "stored", "that are in the log", tags);
			this.inDoubt = messages(registry, "indoubt", "that the database may or may not have committed", tags);
			this.deferred = messages(registry, "deferred", "left in the spool at shutdown", tags);
			for (DiscardReason reason : DiscardReason.values()) {
				if (reason != DiscardReason.ROLLED_BACK) {
					this.discarded.put(reason, messages(registry, "discarded",
							"that were accepted and will never be stored", tags.and("reason", tagValue(reason))));
				}
			}
			for (Reason reason : Reason.values()) {
				this.rejected.put(reason, rejected(registry, tags, tagValue(reason)));
			}
			this.invalid = rejected(registry, tags, "invalid");
			this.retries = Counter.builder("fastbus.write.retries")
				.description("Failed writes that will be tried again")
				.tags(tags)
				.register(registry);
			this.writeDuration = Timer.builder("fastbus.write.duration")
				.description("One attempt to store a batch")
				.tags(tags)
				.register(registry);
			this.batchMessages = DistributionSummary.builder("fastbus.batch.messages")
				.description("The messages in one attempt")
				.tags(tags)
				.register(registry);
		}

		Counter counterOf(Outcome outcome) {
			if (outcome instanceof Outcome.Discarded discard) {
				return Objects.requireNonNull(this.discarded.get(discard.reason()));
			}
			if (outcome instanceof Outcome.Stored) {
				return this.stored;
			}
			return (outcome instanceof Outcome.InDoubt) ? this.inDoubt : this.deferred;
		}

		private static Counter rejected(MeterRegistry registry, Tags tags, String reason) {
			return messages(registry, "rejected", "whose call threw before accepting them", tags.and("reason", reason));
		}

		private static Counter messages(MeterRegistry registry, String name, String which, Tags tags) {
			return Counter.builder("fastbus.messages." + name)
				.description("Messages " + which)
				.tags(tags)
				.register(registry);
		}

	}

}
