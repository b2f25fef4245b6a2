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
import dev.fastbus.FastbusException;
import dev.fastbus.Member;
import dev.fastbus.actuate.BusDescriptor.ChannelRule;
import dev.fastbus.actuate.BusDescriptor.DeadLetter;
import dev.fastbus.actuate.BusDescriptor.Durable;
import dev.fastbus.actuate.BusDescriptor.Failure;
import dev.fastbus.actuate.BusDescriptor.Listener;
import dev.fastbus.actuate.BusDescriptor.Log;
import dev.fastbus.actuate.BusDescriptor.Queue;
import dev.fastbus.actuate.BusDescriptor.Reader;
import dev.fastbus.actuate.BusDescriptor.Shared;
import dev.fastbus.actuate.BusDescriptor.Spool;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.health.BusHealth;
import dev.fastbus.metrics.BusMeters;
import dev.fastbus.receive.DurableStatus;
import dev.fastbus.receive.ListenerDescription;
import dev.fastbus.receive.ReceiveStatus;
import dev.fastbus.receive.ReceiveStatus.ReaderState;
import dev.fastbus.receive.ReceiveStatus.SubscriptionStatus;
import dev.fastbus.spool.SpoolOutbox;
import dev.fastbus.spool.SpoolStatus;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogRange;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * Takes a snapshot of one bus for the endpoint.
 */
final class BusDescriber {

	// Every browser's stream is a subscription.
	private static final int MAX_LISTENERS = 100;

	private static final int MAX_DEAD_LETTERS = 100;

	private static final Duration RANGE_TIMEOUT = Duration.ofSeconds(1);

	private static final Duration STORE_TIMEOUT = Duration.ofSeconds(2);

	private final DefaultBus bus;

	BusDescriber(DefaultBus bus) {
		this.bus = bus;
	}

	BusDescriptor describe(List<String> buses) {
		ReceiveStatus receiving = this.bus.subscriptions().status();
		List<ChannelRule> rules = this.bus.modes()
			.rules()
			.stream()
			.map((rule) -> new ChannelRule(rule.pattern().toString(), rule.mode().label()))
			.toList();
		Reader reader = new Reader(BusMeters.tagValue(receiving.reader()), receiving.subscriptions().size(),
				failure(receiving.lastFailure()));
		Log range = range(receiving);
		return new BusDescriptor(this.bus.name(), buses, this.bus.modes().defaultMode().label(), rules, queues(),
				spool(), range, reader, listeners(receiving), durableListeners(range), members(range));
	}

	private @Nullable List<BusDescriptor.Member> members(@Nullable Log range) {
		if (range == null || !range.current()) {
			return null;
		}
		try {
			Member self = this.bus.cluster().self();
			return this.bus.cluster()
				.members(Deadline.after(STORE_TIMEOUT))
				.stream()
				.map((each) -> new BusDescriptor.Member(each.id(), each.application(), each.version(), each.host(),
						each.startedAt(), each.lag(), each.equals(self)))
				.toList();
		}
		catch (FastbusException ex) {
			return null;
		}
	}

	private Map<String, Queue> queues() {
		Map<String, Queue> queues = new LinkedHashMap<>();
		for (DeliveryMode mode : DeliveryMode.values()) {
			if (this.bus.outboxes().supports(mode)) {
				Outbox.Status status = this.bus.outboxes().status(mode);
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
		SpoolOutbox spool = this.bus.spool();
		if (spool == null) {
			return null;
		}
		SpoolStatus status = spool.spoolStatus();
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
				range = this.bus.store().log().range(Deadline.after(RANGE_TIMEOUT));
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
		Map<String, DurableStatus> here = new TreeMap<>();
		this.bus.durableSubscriptions().status().forEach((status) -> here.put(status.name(), status));
		Map<String, Durable> listeners = new TreeMap<>();
		here.forEach((name, status) -> listeners.put(name, lastSeen(status, range)));
		if (range != null && range.current()) {
			try {
				this.bus.listenerOperations()
					.describe(MAX_DEAD_LETTERS, Deadline.after(STORE_TIMEOUT))
					.forEach((stored) -> listeners.put(stored.name(), stored(stored, here.get(stored.name()))));
			}
			catch (FastbusException ignored) {
				// As for the range.
			}
		}
		return List.copyOf(listeners.values());
	}

	private static Durable lastSeen(DurableStatus here, @Nullable Log range) {
		long sequence = here.position().sequence();
		return new Durable(here.name(), here.pattern(), BusMeters.tagValue(here.state()), sequence,
				(range != null) ? Long.valueOf(Math.max(0, range.head() - sequence)) : null,
				failure(here.lastFailure()), null);
	}

	private static Durable stored(ListenerDescription stored, @Nullable DurableStatus here) {
		List<DeadLetter> deadLetters = stored.deadLetters()
			.stream()
			.map((each) -> new DeadLetter(each.position().sequence(), each.channel(), each.attempts(), each.errorType(),
					each.failedAt(), each.retrying()))
			.toList();
		return new Durable(stored.name(), stored.pattern(),
				(here != null) ? BusMeters.tagValue(here.state()) : "undeclared", stored.sequence(), stored.lag(),
				(here != null) ? failure(here.lastFailure()) : null,
				new Shared(stored.paused(), stored.lagTime().toMillis(), stored.overtaken(), stored.failure(),
						stored.instances(), stored.declaredPartitions(), stored.partitions(), stored.deadLetterCount(),
						deadLetters));
	}

	private static @Nullable Failure failure(@Nullable LastFailure failure) {
		return (failure != null) ? new Failure(failure.at(), failure.message()) : null;
	}

}
