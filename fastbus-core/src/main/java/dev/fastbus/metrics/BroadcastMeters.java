package dev.fastbus.metrics;

import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastObserver;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.Timer;
import org.jspecify.annotations.Nullable;

/**
 * The meters of sending. All are registered at zero, because a counter that first appears
 * with its first loss shows no increase for an alert to see.
 */
final class BroadcastMeters implements BroadcastObserver {

	private final Map<DeliveryMode, ModeMeters> modes = new EnumMap<>(DeliveryMode.class);

	BroadcastMeters(TaggedMeters meters) {
		for (DeliveryMode mode : DeliveryMode.values()) {
			this.modes.put(mode, new ModeMeters(meters.with("mode", mode.label())));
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

		ModeMeters(TaggedMeters meters) {
			this.accepted = meters.counter("messages.accepted", "Messages that were accepted");
			this.recovered = meters.counter("messages.recovered", "Messages that an earlier run left in the spool");
			this.stored = meters.counter("messages.stored", "Messages that are in the log");
			this.inDoubt = meters.counter("messages.indoubt",
					"Messages that the database may or may not have committed");
			this.deferred = meters.counter("messages.deferred", "Messages left spooled or staged at shutdown");
			for (DiscardReason reason : DiscardReason.values()) {
				if (reason != DiscardReason.ROLLED_BACK) {
					this.discarded.put(reason, meters.with("reason", BusMeters.tagValue(reason))
						.counter("messages.discarded", "Messages that were accepted and will never be stored"));
				}
			}
			for (Reason reason : Reason.values()) {
				this.rejected.put(reason, rejected(meters, BusMeters.tagValue(reason)));
			}
			this.invalid = rejected(meters, "invalid");
			this.retries = meters.counter("write.retries", "Failed writes that will be tried again");
			this.writeDuration = meters.timer("write.duration", "One attempt to store a batch");
			this.batchMessages = meters.summary("batch.messages", "The messages in one attempt");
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

		private static Counter rejected(TaggedMeters meters, String reason) {
			return meters.with("reason", reason)
				.counter("messages.rejected", "Messages whose call threw before accepting them");
		}

	}

}
