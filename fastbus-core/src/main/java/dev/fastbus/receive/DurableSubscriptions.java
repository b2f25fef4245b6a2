package dev.fastbus.receive;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The durable listeners that this instance offers to run, and the one thread that keeps
 * their leases. That thread runs no application code, so a slow listener keeps its lease.
 * A lease is a row, not a connection or session lock, so it works through a pooler.
 */
public final class DurableSubscriptions implements AutoCloseable {

	private static final Logger logger = LoggerFactory.getLogger(DurableSubscriptions.class);

	private static final Duration GRACE = Duration.ofSeconds(2);

	private final DurableListener.Shared shared;

	private final List<DurableListener> listeners = new CopyOnWriteArrayList<>();

	private final FailureTracker failures = new FailureTracker("Keeping the leases of durable listeners");

	private volatile boolean running;

	private volatile @Nullable Loop keeper;

	private @Nullable Loop lastKeeper;

	private boolean closed;

	public DurableSubscriptions(Subscriptions subscriptions, LogReader log, DurableStore store,
			ListenerTransactions transactions, DurableSettings settings) {
		this.shared = new DurableListener.Shared(subscriptions, log, store, transactions, settings, this::wake);
	}

	/**
	 * Offers to run a listener. If the store cannot be reached, a new listener is created
	 * as soon as it can.
	 * @param name its name
	 * @param pattern its pattern
	 * @param initial its position if it is new
	 * @param handler its handler
	 * @return the offer
	 */
	public Subscription follow(String name, ChannelPattern pattern, Position initial, BroadcastHandler handler) {
		DurableListener listener = new DurableListener(name, pattern, initial, handler, this.shared);
		try {
			listener.create();
		}
		catch (LogException ex) {
			if (ex.kind() == LogException.Kind.CONTENT) {
				throw new FastbusException(listener + " cannot be stored: " + ex.getMessage(), ex);
			}
			logger.debug("Could not create {} yet: {}", listener, ex.getMessage());
		}
		add(listener);
		return listener;
	}

	Subscription subscribe(String name, ChannelPattern pattern, Position initial, BroadcastHandler handler) {
		DurableListener listener = new DurableListener(name, pattern, initial, handler, this.shared);
		listener.create();
		add(listener);
		return listener;
	}

	DurableListener.Shared shared() {
		return this.shared;
	}

	private synchronized void add(DurableListener listener) {
		if (this.closed) {
			throw new FastbusException(listener + " cannot start: the application has shut down");
		}
		if (this.listeners.stream().anyMatch((other) -> other.isOpen() && other.name().equals(listener.name()))) {
			throw new IllegalArgumentException(listener + " is already subscribed on this instance");
		}
		// Replaces a deleted one. A closed one is left to the keeper, who may be taking
		// its lease just now.
		this.listeners.removeIf((other) -> other.name().equals(listener.name()) && !other.isClosed());
		this.listeners.add(listener);
		startKeeper();
	}

	/**
	 * Starts to compete for leases.
	 */
	public synchronized void start() {
		this.running = !this.closed;
		startKeeper();
	}

	private void startKeeper() {
		if (this.running && this.keeper == null && !this.listeners.isEmpty()) {
			this.lastKeeper = new Loop("leases", this.failures, ListenerOwnership.BACKOFF, this::keepLeases).start();
			this.keeper = this.lastKeeper;
		}
		wake();
	}

	private void wake() {
		Loop keeper = this.keeper;
		if (keeper != null) {
			keeper.wake();
		}
	}

	private @Nullable Duration keepLeases() {
		this.listeners.forEach((listener) -> listener.tick(this.running));
		return isNeeded() ? this.shared.settings().tick() : null;
	}

	private synchronized boolean isNeeded() {
		Loop keeper = this.keeper;
		if (keeper == null || !keeper.isCurrentThread()) {
			return false;
		}
		this.listeners.removeIf((listener) -> listener.isClosed() && listener.ownership() == null);
		if (this.listeners.stream().noneMatch((each) -> each.ownership() != null || (this.running && each.isOpen()))) {
			this.keeper = null;
		}
		return this.keeper != null;
	}

	/**
	 * Lets calls in progress finish, for up to the shutdown timeout, and gives up the
	 * leases so that another instance takes over without waiting for them to run out.
	 */
	public void stop() {
		Loop keeper;
		synchronized (this) {
			this.running = false;
			keeper = this.lastKeeper;
		}
		if (keeper == null) {
			return;
		}
		keeper.wake();
		Deadline deadline = Deadline.after(this.shared.subscriptions().settings().shutdownTimeout());
		boolean ended = false;
		while (!ended && !deadline.hasPassed()) {
			ended = keeper.join(deadline.earlier(Deadline.after(GRACE)));
			// With no call to wait for, the database is what holds things up: leases run
			// out anyway.
			if (this.listeners.stream().allMatch((listener) -> callerOf(listener) == null)) {
				break;
			}
		}
		if (!ended) {
			abandon(keeper);
		}
	}

	private void abandon(Loop keeper) {
		for (DurableListener listener : this.listeners) {
			ListenerOwnership ownership = listener.ownership();
			if (ownership != null) {
				ownership.end();
			}
			Thread caller = callerOf(listener);
			if (caller != null) {
				logger.warn("Interrupting {}: it did not return within fastbus.shutdown-timeout", listener);
				caller.interrupt();
			}
		}
		if (!keeper.join(Deadline.after(GRACE))) {
			this.keeper = null;
			keeper.abort();
			keeper.join(Deadline.after(GRACE));
		}
	}

	private static @Nullable Thread callerOf(DurableListener listener) {
		ListenerOwnership ownership = listener.ownership();
		Thread caller = (ownership != null) ? ownership.caller() : null;
		return Thread.currentThread().equals(caller) ? null : caller;
	}

	@Override
	public void close() {
		synchronized (this) {
			this.closed = true;
		}
		stop();
		this.listeners.forEach(DurableListener::close);
	}

	/**
	 * Takes a snapshot, without blocking or asking the database. A listener that runs
	 * here is also among {@link Subscriptions#status()}, under the same name.
	 * @return the listeners that this instance offers to run
	 */
	public List<DurableStatus> status() {
		return this.listeners.stream().filter((each) -> !each.isClosed()).map(DurableListener::status).toList();
	}

}
