package dev.fastbus.store;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.Consumer;

import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.FastbusException;
import dev.fastbus.store.ConnectionState.Status;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the {@link ConnectionState} and publishes its changes. While the database is lost
 * it also probes, so that an idle application learns of the recovery.
 */
public final class ConnectionMonitor {

	private static final Logger logger = LoggerFactory.getLogger(ConnectionMonitor.class);

	private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);

	private static final Duration UNTIL_WOKEN = Duration.ofDays(1);

	private static final int MAX_EVENTS = 64;

	private final Consumer<Object> publisher;

	private final Runnable probe;

	private final Deque<Object> events = new ArrayDeque<>(MAX_EVENTS + 1);

	// Not a FailureTracker: a change of status and its event must be one step, and one
	// outage spans every activity.
	private volatile ConnectionState state = new ConnectionState(Status.STARTING, Instant.now(), null);

	private volatile Deadline nextProbe = Deadline.after(Duration.ZERO);

	private volatile @Nullable Loop loop;

	public ConnectionMonitor(Consumer<Object> publisher, Runnable probe) {
		this.publisher = publisher;
		this.probe = probe;
	}

	public ConnectionState state() {
		return this.state;
	}

	/** Says what start-up is waiting for, if it has yet to succeed. */
	public Optional<String> whyNotReady() {
		ConnectionState state = state();
		if (state.status() != Status.STARTING) {
			return Optional.empty();
		}
		Throwable failure = state.failure();
		return Optional
			.of("The database is not ready yet" + ((failure != null) ? " (" + failure.getMessage() + ")" : ""));
	}

	/** Fails a call as transient until start-up has succeeded. */
	public void requireReady() {
		ConnectionState state = state();
		if (state.status() == Status.STARTING) {
			FastbusException failure = state.failure();
			throw new LogException(LogException.Kind.TRANSIENT,
					"the database is not ready yet" + ((failure != null) ? ": " + failure.getMessage() : ""), failure);
		}
	}

	public void start() {
		Loop starting = new Loop("connection-events", new FailureTracker("Publishing connection events"),
				new Backoff(PROBE_INTERVAL, PROBE_INTERVAL), this::step);
		this.loop = starting;
		starting.start();
	}

	public void stop(Deadline deadline) {
		Loop stopping = this.loop;
		this.loop = null;
		if (stopping != null) {
			stopping.stop();
			stopping.join(deadline);
		}
	}

	synchronized void startupFailed(FastbusException failure) {
		this.state = new ConnectionState(Status.STARTING, this.state.since(), failure);
	}

	synchronized void startupSucceeded() {
		this.state = new ConnectionState(Status.CONNECTED, Instant.now(), null);
	}

	public void answered() {
		if (this.state.status() == Status.LOST) {
			restored();
		}
	}

	/** Hears that a connection broke or could not be opened. */
	public synchronized void failed(LogException failure) {
		if (this.state.status() == Status.CONNECTED) {
			ConnectionState lost = new ConnectionState(Status.LOST, Instant.now(), failure);
			this.nextProbe = Deadline.after(PROBE_INTERVAL);
			change(lost, new ConnectionLostEvent(lost.since(), failure));
		}
		else {
			this.state = new ConnectionState(this.state.status(), this.state.since(), failure);
		}
	}

	private synchronized void restored() {
		ConnectionState lost = this.state;
		if (lost.status() == Status.LOST) {
			Instant now = Instant.now();
			change(new ConnectionState(Status.CONNECTED, now, null),
					new ConnectionRestoredEvent(now, Duration.between(lost.since(), now)));
		}
	}

	// Takes both ready-made, so that a full heap can't leave a change without its event.
	private void change(ConnectionState state, Object event) {
		if (this.events.size() == MAX_EVENTS) {
			// Dropping a pair keeps them alternating, and the last one true.
			this.events.removeFirst();
			this.events.removeFirst();
		}
		this.events.addLast(event);
		this.state = state;
		Loop current = this.loop;
		if (current != null) {
			current.wake();
		}
	}

	private Duration step() {
		Object event = nextEvent();
		if (event != null) {
			publish(event);
			return Duration.ZERO;
		}
		if (this.state.status() != Status.LOST) {
			return UNTIL_WOKEN;
		}
		if (this.nextProbe.hasPassed()) {
			probe();
			this.nextProbe = Deadline.after(PROBE_INTERVAL);
		}
		return this.nextProbe.remaining();
	}

	private synchronized @Nullable Object nextEvent() {
		return this.events.pollFirst();
	}

	private void probe() {
		try {
			this.probe.run();
		}
		catch (LogException ex) {
			logger.debug("The database is still away: {}", ex.getMessage());
		}
	}

	private void publish(Object event) {
		try {
			log(event);
		}
		finally {
			deliver(event);
		}
	}

	private static void log(Object event) {
		if (event instanceof ConnectionLostEvent lost) {
			logger.warn("fastbus lost its database connection: {}", lost.cause().getMessage());
		}
		else if (event instanceof ConnectionRestoredEvent restored) {
			logger.info("fastbus has its database connection back after {}ms", restored.outage().toMillis());
		}
	}

	private void deliver(Object event) {
		try {
			this.publisher.accept(event);
		}
		catch (Throwable ex) {
			logger.error("A listener for {} failed", event.getClass().getSimpleName(), ex);
		}
	}

}
