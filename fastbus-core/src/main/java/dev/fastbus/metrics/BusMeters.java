package dev.fastbus.metrics;

import java.time.Duration;
import java.util.Locale;
import java.util.function.Supplier;

import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.InternalOutbox;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.cluster.ClusterSettings;
import dev.fastbus.cluster.Membership;
import dev.fastbus.health.BusHealth;
import dev.fastbus.receive.DurableStatus;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.retention.BacklogObserver;
import dev.fastbus.spool.SpoolOutbox;
import dev.fastbus.spool.SpoolStatus;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import org.jspecify.annotations.Nullable;

/**
 * The one way by which a bus's meters reach a registry, each with the tag {@code bus}.
 * Parts tell their observer what happens, and gauges read the parts' status.
 */
public final class BusMeters {

	private final TaggedMeters meters;

	private final BroadcastMeters sending;

	private final ReceiveMeters receiving;

	public BusMeters(MeterRegistry registry, String bus) {
		this.meters = new TaggedMeters(registry, Tags.of("bus", bus));
		this.sending = new BroadcastMeters(this.meters);
		this.receiving = new ReceiveMeters(this.meters);
	}

	/**
	 * Spells a constant as a tag value.
	 * @param constant for example {@code QUEUE_FULL}
	 * @return for example {@code queue-full}
	 */
	public static String tagValue(Enum<?> constant) {
		return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
	}

	public BroadcastObserver sending() {
		return this.sending;
	}

	public ReceiveObserver receiving() {
		return this.receiving;
	}

	public CacheMeters caches(Supplier<Duration> staleness) {
		return new CacheMeters(this.meters, staleness);
	}

	public BacklogObserver backlogs() {
		return new BacklogMeters(this.meters);
	}

	public void watch(Outboxes outboxes, @Nullable SpoolOutbox spool, Subscriptions subscriptions,
			DurableSubscriptions durable, BusHealth health) {
		for (DeliveryMode mode : DeliveryMode.values()) {
			watchMode(this.meters.with("mode", mode.label()), () -> outboxes.status(mode));
		}
		if (spool != null) {
			watchSpool(spool::spoolStatus);
		}
		this.meters.gauge("receive.lag", "Log entries between the slowest subscription and the last known head",
				subscriptions::maxLag);
		this.meters.gauge("durable.stopped", "Durable listeners that stopped on a failure on this instance",
				() -> durable.status().stream().filter((each) -> each.state() == DurableStatus.State.STOPPED).count());
		this.meters.gauge("durable.dead.letters", "Dead letters of the durable listeners that this instance declares",
				() -> durable.status().stream().mapToLong(DurableStatus::deadLetters).sum());
		for (BusHealth.Part part : BusHealth.Part.values()) {
			this.meters.with("part", tagValue(part))
				.gauge("health", "1 while this part of the bus works, 0 while it fails",
						() -> health.problems(part).isEmpty() ? 1 : 0);
		}
	}

	public void watch(Membership membership, ClusterSettings settings, InternalOutbox internal) {
		this.meters.gauge("cluster.members", "The members at this instance's last renewal, or 0 once it has lapsed",
				membership::count);
		this.meters.with("member.application", settings.application())
			.with("member.version", settings.version())
			.gauge("cluster.member.lag",
					"Log entries that this member's slowest plain listener was behind at its last renewal",
					() -> membership.self().lag());
		this.meters.counter("internal.lost",
				"Evictions and other messages of fastbus's own that became a gap for the other instances",
				internal::lost);
	}

	private static void watchMode(TaggedMeters meters, Supplier<Outbox.Status> status) {
		meters.gauge("messages.pending", "Accepted messages that have no outcome yet", () -> status.get().messages());
		meters.bytes("queue.size", "The size of the pending messages", () -> status.get().bytes());
		meters.age("queue.oldest.age", "How long ago the oldest pending message was accepted",
				() -> status.get().oldestAge());
	}

	private void watchSpool(Supplier<SpoolStatus> status) {
		this.meters.bytes("spool.size", "The size of the segments in this process's slot", () -> status.get().size());
		this.meters.bytes("spool.capacity", "The size at which broadcasts wait and are then rejected",
				() -> status.get().maxSize());
		this.meters.bytes("spool.orphaned.size",
				"The size of the segments of dead processes that this one is forwarding",
				() -> status.get().orphanedSize());
		this.meters.age("spool.oldest.age",
				"How long ago the oldest spooled message was accepted, by whichever process",
				() -> status.get().oldestAge());
		this.meters.gauge("spool.paused", "1 while spooled messages wait and cannot be forwarded",
				() -> status.get().isPaused() ? 1 : 0);
		this.meters.gauge("spool.damaged.files", "Damaged files that were set aside for an operator",
				() -> status.get().damagedFiles().size());
		this.meters.gauge("spool.refused.slots",
				"Slots that are left untouched because they cannot be read or belong to another bus",
				() -> status.get().refusedSlots().size());
	}

}
