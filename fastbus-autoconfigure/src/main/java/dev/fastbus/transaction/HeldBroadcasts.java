package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.WeakHashMap;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.postgres.PostgresStaging;
import org.jspecify.annotations.Nullable;

import org.springframework.core.PriorityOrdered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * What one transaction has broadcast. It is the first synchronization to hear of the
 * commit, so no other can throw ahead of it, and what those broadcast comes after what it
 * held.
 */
final class HeldBroadcasts implements TransactionSynchronization, PriorityOrdered {

	private final Parts parts;

	private final @Nullable ConnectionHolder holder;

	private final boolean watched;

	private final List<Held> held = new ArrayList<>(0);

	// Weak, because nothing tells a synchronization that a savepoint was released.
	private @Nullable Map<Object, Integer> heldBeforeSavepoint;

	private @Nullable TransactionConnection connection;

	private long messages;

	private long bytes;

	private boolean committing;

	private boolean aborted;

	private boolean ended;

	private HeldBroadcasts(Parts parts, @Nullable ConnectionHolder holder, boolean watched) {
		this.parts = parts;
		this.holder = holder;
		this.watched = watched;
	}

	/**
	 * Joins the current transaction.
	 * @param holder its connection, if it has one
	 * @param watched whether this is its very beginning
	 */
	static HeldBroadcasts join(Parts parts, @Nullable ConnectionHolder holder, boolean watched) {
		HeldBroadcasts broadcasts = new HeldBroadcasts(parts, holder, watched);
		TransactionSynchronizationManager.registerSynchronization(broadcasts);
		broadcasts.resume();
		return broadcasts;
	}

	static @Nullable HeldBroadcasts current(Parts parts) {
		return (HeldBroadcasts) TransactionSynchronizationManager.getResource(parts.key());
	}

	boolean isWatched() {
		return this.watched;
	}

	boolean hasEnded() {
		return this.ended;
	}

	Receipt hold(Unit unit, Outbox outbox, boolean stage) {
		BroadcastSettings settings = this.parts.delivery().settings();
		Limits limits = settings.queue();
		Rejections.requireFit(unit,
				new Limits(limits.messages(), Math.min(limits.bytes(), BroadcastSettings.MAX_UNIT_BYTES)));
		if (!limits.allow(this.messages + unit.count(), this.bytes + unit.size())) {
			throw new BroadcastRejectedException(BroadcastRejectedException.Reason.TOO_LARGE, String.format(Locale.ROOT,
					"The transaction already holds %,d messages (%,d bytes), and may hold %,d messages and %,d bytes "
							+ "(fastbus.queue.max-messages and .max-size). Nothing was accepted. Commit more often.",
					this.messages, this.bytes, limits.messages(), limits.bytes()), null);
		}
		if (this.connection == null) {
			this.connection = new TransactionConnection(this.holder, this.parts.staging(), settings);
		}
		HeldReceipt receipt = new HeldReceipt(this.parts.delivery().callbacks());
		this.held.add(new Held(unit, outbox, receipt, stage ? this.connection.stage(unit) : null));
		this.messages += unit.count();
		this.bytes += unit.size();
		return receipt;
	}

	@Override
	public int getOrder() {
		return HIGHEST_PRECEDENCE;
	}

	@Override
	public void suspend() {
		TransactionSynchronizationManager.unbindResourceIfPossible(this.parts.key());
	}

	@Override
	public void resume() {
		// A JTA transaction that ended on another thread leaves its binding behind.
		suspend();
		TransactionSynchronizationManager.bindResource(this.parts.key(), this);
	}

	@Override
	public void savepoint(Object savepoint) {
		if (!this.held.isEmpty()) {
			if (this.heldBeforeSavepoint == null) {
				this.heldBeforeSavepoint = new WeakHashMap<>();
			}
			this.heldBeforeSavepoint.put(savepoint, this.held.size());
		}
	}

	@Override
	public void savepointRollback(Object savepoint) {
		// A savepoint that isn't known is older than everything held.
		int kept = (this.heldBeforeSavepoint != null) ? this.heldBeforeSavepoint.getOrDefault(savepoint, 0) : 0;
		this.parts.handover().rolledBack(takeFrom(Math.min(kept, this.held.size())));
	}

	@Override
	public void beforeCommit(boolean readOnly) {
		if (!this.watched) {
			aboutToCommit();
		}
	}

	/** Takes a last look at the connection. */
	void aboutToCommit() {
		if (this.connection != null && !this.held.isEmpty()) {
			this.connection.prepareToCommit();
			this.aborted = this.connection.isAborted();
		}
		this.committing = true;
	}

	@Override
	public void beforeCompletion() {
		this.aborted = this.connection != null && this.connection.isAborted();
	}

	@Override
	public void afterCommit() {
		end(STATUS_COMMITTED);
	}

	@Override
	public void afterCompletion(int status) {
		if (this.equals(current(this.parts))) {
			suspend();
		}
		end(status);
	}

	private void end(int status) {
		this.ended = true;
		if (this.connection != null && !this.held.isEmpty()) {
			this.parts.handover().ended(takeFrom(0), ending(this.connection, status));
		}
	}

	private Ending ending(TransactionConnection connection, int status) {
		if (this.aborted) {
			return Ending.ROLLED_BACK;
		}
		if (status == STATUS_COMMITTED) {
			return Ending.COMMITTED;
		}
		// One that joined during the before-commit callbacks has not had its own.
		boolean mayHaveTried = this.committing || (!this.watched && status == STATUS_UNKNOWN);
		return mayHaveTried
				? connection.afterFailedCommit((status == STATUS_UNKNOWN) ? Ending.UNKNOWN : Ending.ROLLED_BACK)
				: Ending.ROLLED_BACK;
	}

	private List<Held> takeFrom(int index) {
		List<Held> tail = this.held.subList(index, this.held.size());
		List<Held> taken = List.copyOf(tail);
		tail.clear();
		for (Held one : taken) {
			this.messages -= one.unit().count();
			this.bytes -= one.unit().size();
		}
		return taken;
	}

	/**
	 * What all the transactions of one broadcaster share.
	 *
	 * @param key what they are bound to their threads under
	 * @param delivery the settings and the receipts' threads
	 * @param staging the staging table, if the store has one
	 * @param handover takes their units at the end
	 */
	record Parts(Object key, Delivery delivery, @Nullable PostgresStaging staging, Handover handover) {
	}

}
