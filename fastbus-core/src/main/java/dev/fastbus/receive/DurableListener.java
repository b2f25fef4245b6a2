package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.DurableOptions;
import dev.fastbus.FastbusException;
import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Subscription;
import dev.fastbus.receive.DurableStatus.State;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This instance's offer to run one durable listener: what was declared, its membership in
 * the store, and what it last saw there. The lease thread calls {@link #beforeRenewal}
 * and {@link #afterRenewal} in each round.
 */
final class DurableListener implements Subscription {

	private static final Logger logger = LoggerFactory.getLogger(DurableListener.class);

	private static final Duration PROGRESS_POLL = Duration.ofMillis(50);

	// How long after a change it is worth looking often for the other instances' answer.
	private static final Duration HURRY = Duration.ofSeconds(3);

	private final String name;

	private final ChannelPattern pattern;

	private final DurableOptions options;

	private final BroadcastHandler handler;

	private final int batchSize;

	private final Shared shared;

	private final ListenerOwnership ownership;

	private final PositionSaver saver;

	private final FailureTracker leasing;

	private final FailureTracker saving;

	private volatile Position lastSeen;

	private volatile boolean fromEarliest;

	private volatile boolean created;

	private volatile @Nullable Entry entry;

	private volatile Deadline expiry = Deadline.after(Duration.ZERO);

	private volatile @Nullable LastFailure lastFailure;

	private volatile boolean joined;

	private volatile boolean closed;

	private volatile boolean deleted;

	private boolean failedThisRound;

	private boolean waiting;

	private Deadline hurryUntil = Deadline.after(Duration.ZERO);

	DurableListener(String name, ChannelPattern pattern, Position initial, DurableOptions options,
			BroadcastHandler handler, Shared shared) {
		this.name = name;
		this.pattern = pattern;
		this.lastSeen = initial;
		this.options = options;
		this.handler = handler;
		this.batchSize = Selection.batchSizeOf(handler);
		this.shared = shared;
		this.ownership = new ListenerOwnership(this, shared);
		this.saver = new PositionSaver(shared);
		this.leasing = new FailureTracker("Leasing " + describe(name));
		this.saving = new FailureTracker("Saving the position of " + describe(name));
	}

	String name() {
		return this.name;
	}

	ChannelPattern pattern() {
		return this.pattern;
	}

	Shared shared() {
		return this.shared;
	}

	PositionSaver saver() {
		return this.saver;
	}

	FailureTracker saving() {
		return this.saving;
	}

	ListenerTransactions transactions() {
		return this.options.isTransactional() ? this.shared.transactions() : ListenerTransactions.NONE;
	}

	Selection selection(int partition, int partitions) {
		return new Selection(this.pattern, partition, partitions, this.batchSize);
	}

	void call(List<ReceivedMessage> messages) {
		BatchCalls.call(this.name, this.handler, messages, this.shared.subscriptions().decorator());
	}

	void call(Gap gap) {
		this.handler.onGap(gap);
	}

	boolean isOpen() {
		return !this.closed && !this.deleted;
	}

	boolean isClosed() {
		return this.closed;
	}

	boolean mayRun() {
		return isOpen() && !this.expiry.hasPassed();
	}

	boolean isPartitioned() {
		Entry entry = this.entry;
		return entry != null && entry.partitions().size() > 1;
	}

	/**
	 * Tells whether the lease thread still has something to wind down.
	 * @return whether the store may count this instance as a member
	 */
	boolean isJoined() {
		return this.joined;
	}

	boolean isInAHurry() {
		return this.waiting && !this.hurryUntil.hasPassed();
	}

	List<Claim> claims() {
		return this.ownership.claims();
	}

	void failed(CallFailedException failure) {
		this.lastFailure = new LastFailure(failure, Instant.now(), true);
	}

	void gaveUp(Set<Integer> partitions, Position end) {
		this.ownership.gaveUp(partitions, end);
	}

	void reached(Claim claim) {
		if (!isPartitioned()) {
			this.lastSeen = claim.saved();
		}
	}

	void replaced() {
		this.closed = true;
	}

	void startAtEarliest() {
		this.fromEarliest = true;
	}

	/**
	 * Stores the listener if it is new, and this declaration's number of partitions. That
	 * happens once, or each instance would undo the others' in every round.
	 */
	void create() {
		if (!this.created) {
			Position initial = this.fromEarliest ? this.shared.log().range(this.shared.deadline()).floor()
					: this.lastSeen;
			this.shared.store().create(this.name, this.pattern.toString(), initial, this.shared.deadline());
			this.shared.store().declare(this.name, this.options.partitions(), this.shared.deadline());
			this.fromEarliest = false;
			this.created = true;
		}
	}

	/**
	 * Saves progress, and releases what is over.
	 * @param member this instance
	 * @param running {@code false} to wind down
	 * @return whether to renew its membership
	 */
	boolean beforeRenewal(UUID member, boolean running) {
		boolean wanted = running && isOpen();
		this.failedThisRound = false;
		step(this.ownership::checkpoint);
		if (!wanted) {
			this.ownership.endAll();
		}
		step(() -> {
			if (this.ownership.release(!wanted)) {
				this.hurryUntil = Deadline.after(HURRY);
			}
		});
		if (wanted) {
			step(this::create);
			this.joined |= this.created;
		}
		else if (this.joined && claims().isEmpty()) {
			leave(member);
		}
		return this.joined && this.created;
	}

	// Winding down gets one attempt, since the lease runs out anyway.
	private void leave(UUID member) {
		this.joined = false;
		this.waiting = false;
		this.ownership.forgetFailures();
		if (!this.failedThisRound) {
			step(() -> this.shared.store().leave(this.name, member, this.shared.deadline()));
		}
	}

	/**
	 * Acts on what a renewal found.
	 * @param entry the listener as stored, or {@code null} if it is gone
	 * @param member this instance
	 * @param expiry the earliest that the renewed lease can run out
	 * @param share how many partitions to own, or {@code null} while it winds down
	 */
	void afterRenewal(@Nullable Entry entry, UUID member, Deadline expiry, @Nullable Integer share) {
		// Another instance may be taking over even now, and the entry not show it yet.
		if (entry == null || this.expiry.hasPassed()) {
			this.ownership.endAll();
		}
		this.expiry = expiry;
		this.entry = entry;
		step(() -> {
			if (entry == null) {
				vanished();
				return;
			}
			this.lastSeen = entry.position();
			this.ownership.reconcile(entry, member);
			boolean waiting = share != null && this.ownership.steer(entry, member, share);
			if (waiting && !this.waiting) {
				this.hurryUntil = Deadline.after(HURRY);
			}
			this.waiting = waiting;
		});
		if (claims().stream().anyMatch(Claim::isOver) && !this.failedThisRound) {
			this.shared.wake().run();
		}
		if (!this.failedThisRound) {
			this.leasing.succeeded();
		}
	}

	// One listener's failure must not keep the lease thread from the others.
	private void step(Runnable step) {
		try {
			step.run();
		}
		catch (Throwable ex) {
			this.failedThisRound = true;
			this.leasing.failed(ex);
		}
	}

	// A restore to before the listener was created removes it too, and nobody meant that.
	private void vanished() {
		if (!isOpen()) {
			return;
		}
		claims().forEach(this::reached);
		if (isInLostHistory(this.lastSeen)) {
			logger.warn("{} was lost with the log's history, and is created again", this);
			this.created = false;
			this.shared.wake().run();
		}
		else {
			logger.warn("{} was deleted, and no longer runs here", this);
			this.deleted = true;
		}
	}

	boolean isInLostHistory(Position position) {
		Read nothing = new Read(position, position.sequence(), this.pattern, 1, false);
		return this.shared.log().read(nothing, this.shared.deadline()).continuity() == Page.Continuity.RESET;
	}

	/**
	 * Tells, from the store, whether nothing more will happen until something is sent.
	 * @param head the head of the log
	 * @return whether every partition is there, or cannot go on
	 */
	boolean isAtRest(Position head) {
		Entry entry = isOpen() ? this.shared.store().find(this.name, this.shared.deadline()) : null;
		if (entry == null) {
			return !isOpen();
		}
		if (entry.paused()) {
			return !entry.owned();
		}
		Predicate<Partition> stopped = (partition) -> !partition.owned() && this.ownership.gaveUpOn(partition);
		Barrier barrier = entry.partitions().stream().anyMatch(stopped) ? Barrier.of(entry) : null;
		Predicate<Partition> held = (partition) -> barrier != null && barrier.isReachedBy(partition);
		List<Partition> partitions = entry.partitions();
		return partitions.stream().allMatch(stopped.or(held).or((partition) -> partition.position().equals(head)))
				&& entry.retries()
					.stream()
					.map((request) -> partitions.get(Keys.partition(request.keyHash(), partitions.size())))
					.allMatch(held);
	}

	DurableStatus status() {
		Entry entry = this.entry;
		return new DurableStatus(this.name, this.pattern.toString(), state(entry), position(), this.lastFailure,
				(entry != null) ? entry.deadLetters() : 0);
	}

	private State state(@Nullable Entry entry) {
		if (this.deleted) {
			return State.DELETED;
		}
		if (this.ownership.hasStopped()) {
			return State.STOPPED;
		}
		if (claims().stream().anyMatch(Claim::isRetrying)) {
			return State.RETRYING;
		}
		if (claims().stream().anyMatch((claim) -> !claim.hasEnded())) {
			return State.ACTIVE;
		}
		return (entry != null && entry.paused()) ? State.PAUSED : State.STANDBY;
	}

	@Override
	public Position position() {
		return isPartitioned() ? this.lastSeen : claims().stream().findFirst().map(Claim::saved).orElse(this.lastSeen);
	}

	@Override
	public boolean awaitCaughtUp(Duration timeout) {
		Arguments.require(timeout, "timeout");
		if (claims().stream().anyMatch((claim) -> Thread.currentThread().equals(claim.caller()))) {
			throw new FastbusException("A handler cannot wait for its own subscription to catch up");
		}
		Deadline deadline = Deadline.after(timeout);
		Position head = null;
		while (isOpen() && !deadline.hasPassed() && !Thread.currentThread().isInterrupted()) {
			try {
				head = (head != null) ? head : this.shared.log().range(deadline).head();
				Entry entry = this.shared.store().find(this.name, deadline);
				if (entry != null
						&& this.shared.subscriptions().catchUp().hasPassed(entry.position(), head, deadline)) {
					this.lastSeen = entry.position();
					return true;
				}
			}
			catch (LogException ex) {
				logger.debug("Could not read the progress of {}: {}", this, ex.getMessage());
			}
			// If the owner is here, it saves its progress past other channels now.
			this.shared.wake().run();
			LockSupport.parkNanos(Math.min(PROGRESS_POLL.toNanos(), deadline.remainingNanos()));
		}
		return false;
	}

	@Override
	public void close() {
		this.closed = true;
		this.ownership.endAll();
		claims().forEach(Claim::close);
		this.shared.wake().run();
	}

	@Override
	public String toString() {
		return describe(this.name);
	}

	private static String describe(String name) {
		return "Durable listener '" + name + "'";
	}

	/**
	 * What all the durable listeners of an instance share.
	 */
	record Shared(Subscriptions subscriptions, LogReader log, DurableStore store, ListenerTransactions transactions,
			DurableSettings settings, Runnable wake) {

		Deadline deadline() {
			return Deadline.after(this.subscriptions.settings().readTimeout());
		}

	}

}
