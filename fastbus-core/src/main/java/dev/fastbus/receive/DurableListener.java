package dev.fastbus.receive;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.FastbusException;
import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.receive.DurableStatus.State;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Ids;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This instance's offer to run one durable listener. At each {@link #tick} it tries for
 * the lease, or renews the one that its {@link ListenerOwnership} holds.
 */
final class DurableListener implements Subscription {

	private static final Logger logger = LoggerFactory.getLogger(DurableListener.class);

	private static final Duration PROGRESS_POLL = Duration.ofMillis(50);

	private final String name;

	private final ChannelPattern pattern;

	private final BroadcastHandler handler;

	private final Shared shared;

	private final FailureTracker leasing;

	private volatile Position lastSeen;

	private volatile boolean created;

	private volatile @Nullable ListenerOwnership ownership;

	private volatile @Nullable LastFailure lastFailure;

	private volatile boolean closed;

	private volatile boolean deleted;

	DurableListener(String name, ChannelPattern pattern, Position initial, BroadcastHandler handler, Shared shared) {
		this.name = name;
		this.pattern = pattern;
		this.lastSeen = initial;
		this.handler = handler;
		this.shared = shared;
		this.leasing = new FailureTracker("Leasing " + describe(name));
	}

	String name() {
		return this.name;
	}

	ChannelPattern pattern() {
		return this.pattern;
	}

	BroadcastHandler handler() {
		return this.handler;
	}

	boolean isOpen() {
		return !this.closed && !this.deleted;
	}

	boolean isClosed() {
		return this.closed;
	}

	@Nullable ListenerOwnership ownership() {
		return this.ownership;
	}

	void failed(LastFailure failure) {
		this.lastFailure = failure;
	}

	void create() {
		if (!this.created) {
			this.shared.store().create(this.name, this.pattern.toString(), this.lastSeen, this.shared.deadline());
			this.created = true;
		}
	}

	/**
	 * Does what is due. Only the lease thread calls it.
	 * @param running {@code false} to wind down
	 */
	void tick(boolean running) {
		try {
			boolean wanted = running && isOpen();
			ListenerOwnership ownership = this.ownership;
			if (ownership != null) {
				keep(ownership, wanted);
			}
			if (wanted && this.ownership == null) {
				acquire();
			}
			this.leasing.succeeded();
		}
		catch (Throwable ex) {
			this.leasing.failed(ex);
		}
	}

	private void keep(ListenerOwnership ownership, boolean wanted) {
		ownership.checkpoint();
		if (!wanted) {
			ownership.end();
		}
		// A stopped owner keeps the lease, or every instance would fail on the entry in
		// turn.
		if (!ownership.isOver() || (wanted && ownership.state() == State.STOPPED)) {
			ownership.renew();
		}
		if (ownership.isOver() && !(wanted && ownership.state() == State.STOPPED)) {
			this.lastSeen = ownership.saved();
			if (!wanted) {
				// Winding down gets one attempt, since the lease runs out anyway.
				this.ownership = null;
			}
			ownership.release();
			this.ownership = null;
		}
	}

	private void acquire() {
		create();
		Lease lease = new Lease(this.name, Ids.fresh(), this.shared.settings().lease());
		Deadline expiry = Deadline.after(lease.duration());
		Entry entry = this.shared.store().acquire(lease, this.pattern.toString(), this.shared.deadline());
		if (entry == null) {
			vanished();
			return;
		}
		this.lastSeen = entry.position();
		if (entry.token().equals(lease.token())) {
			begin(new ListenerOwnership(this, this.shared, lease, expiry, entry.position()));
		}
	}

	// A restore to before the listener was created removes it too, and nobody meant that.
	private void vanished() {
		Read nothing = new Read(this.lastSeen, this.lastSeen.sequence(), this.pattern, 1, false);
		if (this.shared.log().read(nothing, this.shared.deadline()).continuity() == Page.Continuity.RESET) {
			logger.warn("{} was lost with the log's history, and is created again", this);
			this.created = false;
			this.shared.wake().run();
		}
		else {
			logger.warn("{} was deleted, and no longer runs here", this);
			this.deleted = true;
		}
	}

	private void begin(ListenerOwnership ownership) {
		Position head = this.shared.log().range(this.shared.deadline()).head();
		synchronized (this) {
			ownership.begin(head);
			this.ownership = ownership;
			logger.info("{} runs here, after sequence {}", this, ownership.saved().sequence());
		}
	}

	DurableStatus status() {
		ListenerOwnership ownership = this.ownership;
		State state = (ownership != null) ? ownership.state() : State.STANDBY;
		return new DurableStatus(this.name, this.pattern.toString(), this.deleted ? State.DELETED : state, position(),
				this.lastFailure);
	}

	@Override
	public Position position() {
		ListenerOwnership ownership = this.ownership;
		return (ownership != null) ? ownership.saved() : this.lastSeen;
	}

	@Override
	public boolean awaitCaughtUp(Duration timeout) {
		Arguments.require(timeout, "timeout");
		ListenerOwnership ownership = this.ownership;
		if (ownership != null && Thread.currentThread().equals(ownership.caller())) {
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
		ListenerOwnership ownership;
		synchronized (this) {
			this.closed = true;
			ownership = this.ownership;
		}
		if (ownership != null) {
			ownership.close();
		}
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
