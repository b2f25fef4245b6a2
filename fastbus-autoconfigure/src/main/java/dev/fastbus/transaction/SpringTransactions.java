package dev.fastbus.transaction;

import java.util.List;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.ModeOutbox;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.staging.StagingOutbox;
import org.jspecify.annotations.Nullable;

/**
 * Holds broadcasts in Spring's transactions.
 */
public final class SpringTransactions implements Transactions {

	private final TransactionStack stack;

	private final ReactiveTransactions reactive = new ReactiveTransactions();

	private final Outboxes outboxes;

	private final @Nullable StagingOutbox stagingOutbox;

	private final boolean holdsSync;

	/**
	 * Creates the transactions of one broadcaster.
	 * @param context the shared parts
	 * @param outboxes its outboxes
	 * @param inspector looks inside the transactions' connections
	 * @param staging the staging table, if the store has one
	 * @param stagingOutbox moves what that table holds into the log
	 * @param holdsSync whether, without staging, {@code sync} is held in memory and not
	 * rejected. Only a store that ends with the process can afford that
	 */
	public SpringTransactions(SendContext context, Outboxes outboxes, CallerConnection.Inspector inspector,
			@Nullable JdbcStaging staging, @Nullable StagingOutbox stagingOutbox, boolean holdsSync) {
		InternalStaging internal = (staging != null && stagingOutbox != null)
				? new InternalStaging(staging, stagingOutbox, context.origin()) : null;
		this.stack = new TransactionStack(new HeldBroadcasts.Parts(context, inspector, staging, internal,
				new HeldUnitDispatcher(context, stagingOutbox)));
		this.outboxes = outboxes;
		this.holdsSync = holdsSync;
		this.stagingOutbox = stagingOutbox;
	}

	@Override
	public @Nullable Receipt hold(Unit unit, ModeOutbox outbox) {
		StagingOutbox stagingOutbox = (outbox.mode() == DeliveryMode.SYNC) ? this.stagingOutbox : null;
		HeldBroadcasts transaction = this.stack.current();
		if (transaction == null) {
			this.reactive.rejectIfInside();
			if (stagingOutbox != null) {
				stagingOutbox.awaitThreadsUnits();
			}
			return null;
		}
		if (!this.outboxes.isRunning()) {
			throw Rejections.stopped();
		}
		// One that was not watched may be over already. A row staged then might never be
		// committed, whereas a unit held in memory is right either way.
		boolean sync = outbox.mode() == DeliveryMode.SYNC;
		boolean mayBeOver = sync && !transaction.isWatched() && TransactionStack.isInCompletionCallback();
		if (sync && stagingOutbox == null && !this.holdsSync && !mayBeOver) {
			throw TransactionConnection.rejected("this bus's store cannot take part in one",
					"Use store-and-forward or retry, which send after the commit, or a bus in the database.", null);
		}
		if (stagingOutbox == null || mayBeOver) {
			return transaction.hold(unit, outbox, false);
		}
		stagingOutbox.awaitRoom(unit);
		return transaction.hold(unit, outbox, true);
	}

	@Override
	public boolean isHolding() {
		return this.stack.anyOpen(HeldBroadcasts::isHolding);
	}

	/**
	 * Tells, more cheaply than {@link #inEffect()}, whether that may have a participant.
	 * @return whether any of the thread's transactions has one
	 */
	public boolean hasParticipant() {
		return this.stack.anyOpen((open) -> open.participant() != null);
	}

	/**
	 * Lists the transactions that the thread's work goes into. There are several where
	 * managers nest.
	 * @return the transactions, the outermost first
	 * @throws dev.fastbus.BroadcastRejectedException if there is one whose end cannot be
	 * seen
	 */
	public List<OpenTransaction> inEffect() {
		return this.stack.inEffect();
	}

	TransactionStack stack() {
		return this.stack;
	}

	ReactiveTransactions reactive() {
		return this.reactive;
	}

}
