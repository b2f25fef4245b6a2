package dev.fastbus.receive;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.DurableOptions;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Member;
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
 * <p>
 * While nothing happens, a round is one request, however many listeners and partitions
 * there are. {@link ListenerOwnership} has the rules.
 */
public final class DurableSubscriptions implements AutoCloseable {

	private static final Logger logger = LoggerFactory.getLogger(DurableSubscriptions.class);

	private static final Duration GRACE = Duration.ofSeconds(2);

	private static final Duration HURRIED_TICK = Duration.ofMillis(50);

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
	 * @param earliest whether a new one starts at the log's floor instead
	 * @param options how it runs
	 * @param handler its handler
	 * @return the offer
	 */
	public Subscription follow(String name, ChannelPattern pattern, Position initial, boolean earliest,
			DurableOptions options, BroadcastHandler handler) {
		DurableListener listener = new DurableListener(name, pattern, initial, options, handler, this.shared);
		if (earliest) {
			listener.startAtEarliest();
		}
		requireNoNamesake(listener);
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

	Subscription subscribe(String name, ChannelPattern pattern, Position initial, DurableOptions options,
			BroadcastHandler handler) {
		DurableListener listener = new DurableListener(name, pattern, initial, options, handler, this.shared);
		requireNoNamesake(listener);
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
		requireNoNamesake(listener);
		// A deleted one is left to the keeper like a closed one: its calls may be
		// running.
		this.listeners.stream()
			.filter((other) -> other.name().equals(listener.name()))
			.forEach(DurableListener::replaced);
		this.listeners.add(listener);
		startKeeper();
	}

	private void requireNoNamesake(DurableListener listener) {
		if (this.listeners.stream().anyMatch((other) -> other.isOpen() && other.name().equals(listener.name()))) {
			throw new IllegalArgumentException(listener + " is already subscribed on this instance");
		}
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
			Supplier<Member> member = Members.fresh(this.shared.settings().lease());
			this.lastKeeper = new Loop("leases", this.failures, ListenerCalls.BACKOFF, () -> keepLeases(member.get()))
				.start();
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

	private @Nullable Duration keepLeases(Member member) {
		boolean running = this.running;
		Map<String, DurableListener> members = new HashMap<>();
		for (DurableListener listener : this.listeners) {
			// A replacement waits until its predecessor has left.
			if (!members.containsKey(listener.name()) && listener.beforeRenewal(member.id(), running)) {
				members.put(listener.name(), listener);
			}
		}
		if (!members.isEmpty()) {
			renew(member, members.values(), running);
		}
		if (!isNeeded()) {
			return null;
		}
		Duration tick = this.shared.settings().tick();
		boolean hurry = members.values().stream().anyMatch(DurableListener::isInAHurry);
		return (hurry && HURRIED_TICK.compareTo(tick) < 0) ? HURRIED_TICK : tick;
	}

	private void renew(Member member, Collection<DurableListener> listeners, boolean running) {
		Map<String, Boolean> accepting = listeners.stream()
			.collect(Collectors.toMap(DurableListener::name, (listener) -> running && listener.isOpen()));
		Deadline expiry = Deadline.after(member.lease());
		List<Entry> entries = this.shared.store().renew(member, accepting, this.shared.deadline());
		Map<String, Entry> byName = entries.stream().collect(Collectors.toMap(Entry::name, Function.identity()));
		Map<String, Integer> shares = Shares.of(member.id(), entries);
		for (DurableListener listener : listeners) {
			boolean wanted = this.running && running && listener.isOpen();
			listener.afterRenewal(byName.get(listener.name()), member.id(), expiry,
					wanted ? shares.get(listener.name()) : null);
		}
	}

	private synchronized boolean isNeeded() {
		Loop keeper = this.keeper;
		if (keeper == null || !keeper.isCurrentThread()) {
			return false;
		}
		this.listeners.removeIf((listener) -> listener.isClosed() && !listener.isJoined());
		if (this.listeners.stream().noneMatch((each) -> each.isJoined() || (this.running && each.isOpen()))) {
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
			if (this.listeners.stream().allMatch((listener) -> callersOf(listener).isEmpty())) {
				break;
			}
		}
		if (!ended) {
			abandon(keeper);
		}
	}

	private void abandon(Loop keeper) {
		for (DurableListener listener : this.listeners) {
			listener.claims().forEach(Claim::end);
			for (Thread caller : callersOf(listener)) {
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

	private static List<Thread> callersOf(DurableListener listener) {
		return listener.claims()
			.stream()
			.map(Claim::caller)
			.filter((caller) -> caller != null && !caller.equals(Thread.currentThread()))
			.toList();
	}

	/**
	 * Asks the store which listeners still have work that they can do. For tests.
	 * @param head the head of the log
	 * @return their names
	 */
	public List<String> busy(Position head) {
		// Progress past other entries is saved now.
		wake();
		return this.listeners.stream()
			.filter((listener) -> !listener.isAtRest(head))
			.map(DurableListener::name)
			.toList();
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
	 * here is also among {@link Subscriptions#status()}, under the same name, followed by
	 * {@code #} and the number if it has several partitions.
	 * @return the listeners that this instance offers to run
	 */
	public List<DurableStatus> status() {
		return this.listeners.stream().filter((each) -> !each.isClosed()).map(DurableListener::status).toList();
	}

}
