package dev.fastbus.actuate;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.log.LastFailure;
import dev.fastbus.metrics.BroadcastMeters;
import dev.fastbus.receive.DurableStatus;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.ReceiveStatus;
import dev.fastbus.receive.ReceiveStatus.ReaderState;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.spool.SpoolOutbox;
import dev.fastbus.spool.SpoolStatus;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import org.jspecify.annotations.Nullable;

/**
 * Judges each part of the bus by what it last experienced, and so never waits on the
 * database. It needs no Actuator.
 */
public final class BusHealth {

	// A writer with nothing to write makes no attempt that could clear its failure. If
	// that counted for ever, an instance taken out of service for it would never come
	// back.
	private static final Duration IDLE_FAILURE_COUNTS = Duration.ofSeconds(10);

	private final Lanes lanes;

	private final Subscriptions subscriptions;

	private final @Nullable DurableSubscriptions durable;

	private final @Nullable SpoolOutbox spool;

	private final Supplier<List<String>> startupProblems;

	public BusHealth(Lanes lanes, Subscriptions subscriptions, @Nullable DurableSubscriptions durable,
			@Nullable SpoolOutbox spool, Supplier<List<String>> startupProblems) {
		this.lanes = lanes;
		this.subscriptions = subscriptions;
		this.durable = durable;
		this.spool = spool;
		this.startupProblems = startupProblems;
	}

	public void registerGauges(MeterRegistry registry) {
		for (Part part : Part.values()) {
			Gauge.builder("fastbus.health", () -> problems(part).isEmpty() ? 1 : 0)
				.description("1 while this part of the bus works, 0 while it fails")
				.tag("part", BroadcastMeters.tagValue(part))
				.register(registry);
		}
	}

	boolean isRunning() {
		return this.lanes.isRunning();
	}

	boolean has(Part part) {
		return switch (part) {
			case WRITER, READER -> true;
			case SPOOL -> this.spool != null;
			case DURABLE_LISTENERS -> !durableListeners().isEmpty();
		};
	}

	List<String> problems(Part part) {
		return switch (part) {
			case WRITER -> writeProblems();
			case READER -> readProblems();
			case SPOOL -> spoolProblems();
			case DURABLE_LISTENERS -> durableProblems();
		};
	}

	/** Returns what needs an operator, but doesn't keep the part from working. */
	List<String> warnings(Part part) {
		List<String> warnings = new ArrayList<>();
		if (part == Part.SPOOL && this.spool != null) {
			SpoolStatus status = this.spool.spoolStatus();
			status.damagedFiles().forEach((file) -> warnings.add(file + " is damaged"));
			status.refusedSlots().forEach((slot, reason) -> warnings.add(slot + " is left untouched: " + reason));
		}
		return warnings;
	}

	static boolean isFailing(Lane.Status status, Instant now) {
		LastFailure lastFailure = status.lastFailure();
		return lastFailure != null && lastFailure.ongoing()
				&& (status.messages() > 0 || now.isBefore(lastFailure.at().plus(IDLE_FAILURE_COUNTS)));
	}

	private List<String> writeProblems() {
		List<String> problems = new ArrayList<>(this.startupProblems.get());
		for (DeliveryMode mode : List.of(DeliveryMode.SYNC, DeliveryMode.RETRY, DeliveryMode.REPORT_AND_DISCARD)) {
			Lane.Status status = this.lanes.status(mode);
			if (isFailing(status, Instant.now())) {
				problems.add(mode.label() + " has " + status.messages() + " pending, and "
						+ Lane.describe(status.lastFailure()));
			}
		}
		return problems;
	}

	private List<String> spoolProblems() {
		List<String> problems = new ArrayList<>();
		if (this.spool != null) {
			SpoolStatus status = this.spool.spoolStatus();
			Throwable pausedBy = status.pausedBy();
			if (pausedBy != null) {
				problems
					.add("Forwarding is paused with " + status.pending() + " pending (" + pausedBy.getMessage() + ")");
			}
			if (status.diskFailure() != null) {
				problems.add("The disk cannot be written (" + status.diskFailure() + ")");
			}
		}
		return problems;
	}

	private List<String> readProblems() {
		ReceiveStatus status = this.subscriptions.status();
		ReceiveStatus.Failure failure = status.lastFailure();
		return (status.reader() == ReaderState.FAILING)
				? List.of("The log cannot be read" + ((failure != null) ? " (" + failure.message() + ")" : ""))
				: this.startupProblems.get();
	}

	private List<String> durableProblems() {
		return durableListeners().stream()
			.filter((listener) -> listener.state() == DurableStatus.State.STOPPED)
			.map((listener) -> listener.name() + " stopped after sequence " + listener.position().sequence())
			.toList();
	}

	private List<DurableStatus> durableListeners() {
		return (this.durable != null) ? this.durable.status() : List.of();
	}

	enum Part {

		WRITER, READER, SPOOL, DURABLE_LISTENERS

	}

}
