package dev.fastbus.postgres;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;
import dev.fastbus.FastbusException;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.LogException;
import dev.fastbus.log.Threads;
import dev.fastbus.postgres.ConnectionState.Status;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the {@link ConnectionState} and publishes its changes. Its thread exists only
 * while there are events to publish or the database is lost; then it also probes, so that
 * an idle application learns of the recovery.
 */
final class ConnectionMonitor implements Connections.Observer {

	private static final Logger logger = LoggerFactory.getLogger(ConnectionMonitor.class);

	private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);

	private static final int MAX_EVENTS = 64;

	private final Consumer<Object> publisher;

	private final Runnable probe;

	private final ListenMode listenMode;

	private final AtomicBoolean poolerSeen = new AtomicBoolean();

	private final Deque<Object> events = new ArrayDeque<>();

	private volatile ConnectionState state = new ConnectionState(Status.STARTING, Instant.now(), null);

	private @Nullable Thread thread;

	private boolean running;

	ConnectionMonitor(Consumer<Object> publisher, Runnable probe, ListenMode listenMode) {
		this.publisher = publisher;
		this.probe = probe;
		this.listenMode = listenMode;
	}

	ConnectionState state() {
		return this.state;
	}

	synchronized void start() {
		this.running = true;
		if (this.state.status() == Status.LOST || !this.events.isEmpty()) {
			wake();
		}
	}

	void stop(Deadline deadline) {
		Thread stopping;
		synchronized (this) {
			this.running = false;
			stopping = this.thread;
			this.thread = null;
			notifyAll();
		}
		if (stopping != null) {
			Threads.join(stopping, deadline);
		}
	}

	synchronized void startupFailed(FastbusException failure) {
		this.state = new ConnectionState(Status.STARTING, this.state.since(), failure);
	}

	synchronized void startupSucceeded() {
		this.state = new ConnectionState(Status.CONNECTED, Instant.now(), null);
	}

	@Override
	public void opened(Link link) {
		if (link.isBehindPooler() && this.listenMode == ListenMode.AUTO && this.poolerSeen.compareAndSet(false, true)) {
			logger.warn("fastbus is connected through a pooler such as PgBouncer, where LISTEN may hear nothing. "
					+ "Everything works, but messages from other instances arrive by polling, up to "
					+ "fastbus.poll-interval late. Set fastbus.datasource.url to a direct URL to have them at once, "
					+ "fastbus.listen=always if the pooler is in session mode, or fastbus.listen=never to accept this.");
		}
	}

	@Override
	public void answered() {
		if (this.state.status() == Status.LOST) {
			restored();
		}
	}

	@Override
	public synchronized void failed(LogException failure) {
		if (this.state.status() == Status.CONNECTED) {
			this.state = new ConnectionState(Status.LOST, Instant.now(), failure);
			enqueue(new ConnectionLostEvent(this.state.since(), failure));
		}
		else {
			this.state = new ConnectionState(this.state.status(), this.state.since(), failure);
		}
	}

	private synchronized void restored() {
		ConnectionState lost = this.state;
		if (lost.status() == Status.LOST) {
			this.state = new ConnectionState(Status.CONNECTED, Instant.now(), null);
			enqueue(new ConnectionRestoredEvent(this.state.since(),
					Duration.between(lost.since(), this.state.since())));
		}
	}

	private void enqueue(Object event) {
		if (this.events.size() == MAX_EVENTS) {
			// Dropping a pair keeps them alternating, and the last one true.
			this.events.removeFirst();
			this.events.removeFirst();
		}
		this.events.addLast(event);
		wake();
	}

	private void wake() {
		if (this.running && this.thread == null) {
			this.thread = Threads.create("connection-events", this::run);
			this.thread.start();
		}
		notifyAll();
	}

	private void run() {
		for (Runnable task = next(); task != null; task = next()) {
			task.run();
		}
	}

	private synchronized @Nullable Runnable next() {
		Deadline nextProbe = Deadline.after(PROBE_INTERVAL);
		while (Thread.currentThread().equals(this.thread)) {
			Object event = this.events.pollFirst();
			if (event != null) {
				return () -> publish(event);
			}
			if (this.state.status() != Status.LOST) {
				this.thread = null;
			}
			else if (nextProbe.hasPassed()) {
				return this::probe;
			}
			else {
				try {
					TimeUnit.NANOSECONDS.timedWait(this, nextProbe.remainingNanos());
				}
				catch (InterruptedException ignored) {
					// Only a listener would do that, and stop() has its own signal.
				}
			}
		}
		return null;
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
		if (event instanceof ConnectionLostEvent lost) {
			logger.warn("fastbus lost its database connection: {}", lost.cause().getMessage());
		}
		else if (event instanceof ConnectionRestoredEvent restored) {
			logger.info("fastbus has its database connection back after {}ms", restored.outage().toMillis());
		}
		try {
			this.publisher.accept(event);
		}
		catch (Throwable ex) {
			logger.error("A listener for {} failed", event.getClass().getSimpleName(), ex);
		}
	}

}
