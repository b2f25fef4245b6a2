package dev.fastbus.actuate;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

import dev.fastbus.DeliveryMode;
import dev.fastbus.actuate.BusDescriptor.ChannelRule;
import dev.fastbus.actuate.BusDescriptor.Durable;
import dev.fastbus.actuate.BusDescriptor.Failure;
import dev.fastbus.actuate.BusDescriptor.Listener;
import dev.fastbus.actuate.BusDescriptor.Log;
import dev.fastbus.actuate.BusDescriptor.Queue;
import dev.fastbus.actuate.BusDescriptor.Reader;
import dev.fastbus.actuate.BusDescriptor.Spool;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.broadcast.ModeRules;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.LastFailure;
import dev.fastbus.log.LogException;
import dev.fastbus.log.LogRange;
import dev.fastbus.log.LogReader;
import dev.fastbus.metrics.BroadcastMeters;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.ReceiveStatus;
import dev.fastbus.receive.ReceiveStatus.ReaderState;
import dev.fastbus.receive.ReceiveStatus.SubscriptionStatus;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.spool.SpoolOutbox;
import dev.fastbus.spool.SpoolStatus;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;

/**
 * The read-only {@code fastbus} endpoint.
 */
@Endpoint(id = "fastbus")
public final class FastbusEndpoint {

	// Every browser's stream is a subscription.
	private static final int MAX_LISTENERS = 100;

	private static final Duration RANGE_TIMEOUT = Duration.ofSeconds(1);

	private final ModeRules modes;

	private final Lanes lanes;

	private final LogReader log;

	private final Subscriptions subscriptions;

	private final @Nullable DurableSubscriptions durable;

	private final @Nullable SpoolOutbox spool;

	public FastbusEndpoint(ModeRules modes, Lanes lanes, LogReader log, Subscriptions subscriptions,
			@Nullable DurableSubscriptions durable, @Nullable SpoolOutbox spool) {
		this.modes = modes;
		this.lanes = lanes;
		this.log = log;
		this.subscriptions = subscriptions;
		this.durable = durable;
		this.spool = spool;
	}

	@ReadOperation
	public BusDescriptor describe() {
		ReceiveStatus receiving = this.subscriptions.status();
		List<ChannelRule> rules = this.modes.rules()
			.stream()
			.map((rule) -> new ChannelRule(rule.pattern().toString(), rule.mode().label()))
			.toList();
		Reader reader = new Reader(BroadcastMeters.tagValue(receiving.reader()), receiving.subscriptions().size(),
				failure(receiving.lastFailure()));
		Log range = range(receiving);
		return new BusDescriptor(this.modes.defaultMode().label(), rules, queues(), spool(), range, reader,
				listeners(receiving), durableListeners(range));
	}

	private Map<String, Queue> queues() {
		Map<String, Queue> queues = new LinkedHashMap<>();
		for (DeliveryMode mode : DeliveryMode.values()) {
			if (this.lanes.supports(mode)) {
				Lane.Status status = this.lanes.status(mode);
				LastFailure lastFailure = status.lastFailure();
				queues.put(mode.label(),
						new Queue(status.messages(), status.bytes(), status.oldestAge().toMillis(),
								BusHealth.isFailing(status, Instant.now()), (lastFailure != null)
										? new Failure(lastFailure.at(), lastFailure.cause().getMessage()) : null));
			}
		}
		return queues;
	}

	private @Nullable Spool spool() {
		if (this.spool == null) {
			return null;
		}
		SpoolStatus status = this.spool.spoolStatus();
		Throwable diskFailure = status.diskFailure();
		Map<String, String> refused = new TreeMap<>();
		status.refusedSlots().forEach((slot, reason) -> refused.put(slot.toString(), reason));
		return new Spool(status.size(), status.maxSize(), status.orphanedSize(), status.isPaused(),
				(diskFailure != null) ? diskFailure.toString() : null,
				status.damagedFiles().stream().map(Path::toString).toList(), refused);
	}

	private @Nullable Log range(ReceiveStatus receiving) {
		LogRange range = receiving.range();
		boolean current = receiving.reader() == ReaderState.READING;
		if (receiving.reader() == ReaderState.IDLE) {
			// With no subscription nothing reads the log, so nothing knows its range.
			try {
				range = this.log.range(Deadline.after(RANGE_TIMEOUT));
				current = true;
			}
			catch (LogException ignored) {
				// The rest of the answer matters most in an outage.
			}
		}
		return (range != null) ? new Log(range.floor().sequence(), range.head().sequence(), current) : null;
	}

	private static List<Listener> listeners(ReceiveStatus receiving) {
		return receiving.subscriptions()
			.stream()
			.sorted(Comparator.comparingLong(SubscriptionStatus::lag).reversed())
			.limit(MAX_LISTENERS)
			.map((each) -> new Listener(each.name(), each.pattern(), each.position().sequence(), each.lag()))
			.toList();
	}

	private List<Durable> durableListeners(@Nullable Log range) {
		if (this.durable == null) {
			return List.of();
		}
		return this.durable.status().stream().map((each) -> {
			long sequence = each.position().sequence();
			return new Durable(each.name(), each.pattern(), BroadcastMeters.tagValue(each.state()), sequence,
					(range != null) ? Long.valueOf(Math.max(0, range.head() - sequence)) : null,
					failure(each.lastFailure()));
		}).toList();
	}

	private static @Nullable Failure failure(ReceiveStatus.@Nullable Failure failure) {
		return (failure != null) ? new Failure(failure.time(), failure.message()) : null;
	}

}
