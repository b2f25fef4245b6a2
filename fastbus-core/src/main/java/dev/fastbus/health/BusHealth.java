package dev.fastbus.health;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.receive.DurableStatus;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.ReceiveStatus;
import dev.fastbus.receive.ReceiveStatus.ReaderState;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.spool.SpoolOutbox;
import dev.fastbus.spool.SpoolStatus;
import dev.fastbus.store.Store;
import dev.fastbus.support.LastFailure;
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

	private final Outboxes outboxes;

	private final Subscriptions subscriptions;

	private final DurableSubscriptions durable;

	private final @Nullable SpoolOutbox spool;

	private final Store store;

	public BusHealth(Store store, Outboxes outboxes, Subscriptions subscriptions, DurableSubscriptions durable,
			@Nullable SpoolOutbox spool) {
		this.store = store;
		this.outboxes = outboxes;
		this.subscriptions = subscriptions;
		this.durable = durable;
		this.spool = spool;
	}

	public boolean isRunning() {
		return this.outboxes.isRunning();
	}

	public boolean has(Part part) {
		return switch (part) {
			case WRITER, READER -> true;
			case SPOOL -> this.spool != null;
			case DURABLE_LISTENERS -> !this.durable.status().isEmpty();
		};
	}

	public List<String> problems(Part part) {
		return switch (part) {
			case WRITER -> writeProblems();
			case READER -> readProblems();
			case SPOOL -> spoolProblems();
			case DURABLE_LISTENERS -> durableProblems();
		};
	}

	/** Returns what needs an operator, but doesn't keep the part from working. */
	public List<String> warnings(Part part) {
		List<String> warnings = new ArrayList<>();
		if (part == Part.SPOOL && this.spool != null) {
			SpoolStatus status = this.spool.spoolStatus();
			status.damagedFiles().forEach((file) -> warnings.add(file + " is damaged"));
			status.refusedSlots().forEach((slot, reason) -> warnings.add(slot + " is left untouched: " + reason));
		}
		return warnings;
	}

	public static boolean isFailing(Outbox.Status status, Instant now) {
		LastFailure lastFailure = status.lastFailure();
		return lastFailure != null && lastFailure.ongoing()
				&& (status.messages() > 0 || now.isBefore(lastFailure.at().plus(IDLE_FAILURE_COUNTS)));
	}

	private List<String> writeProblems() {
		List<String> problems = new ArrayList<>(startupProblems());
		for (DeliveryMode mode : List.of(DeliveryMode.SYNC, DeliveryMode.RETRY, DeliveryMode.REPORT_AND_DISCARD)) {
			Outbox.Status status = this.outboxes.status(mode);
			if (isFailing(status, Instant.now())) {
				problems.add(mode.label() + " has " + status.messages() + " pending, and "
						+ Outbox.describe(status.lastFailure()));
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
		LastFailure failure = status.lastFailure();
		return (status.reader() == ReaderState.FAILING)
				? List.of("The log cannot be read" + ((failure != null) ? " (" + failure.message() + ")" : ""))
				: startupProblems();
	}

	private List<String> durableProblems() {
		return this.durable.status()
			.stream()
			.filter((listener) -> listener.state() == DurableStatus.State.STOPPED)
			.map((listener) -> listener.name() + " stopped after sequence " + listener.position().sequence())
			.toList();
	}

	private List<String> startupProblems() {
		return this.store.whyNotReady().stream().toList();
	}

	/**
	 * What is judged on its own.
	 */
	public enum Part {

		WRITER, READER, SPOOL, DURABLE_LISTENERS

	}

}
