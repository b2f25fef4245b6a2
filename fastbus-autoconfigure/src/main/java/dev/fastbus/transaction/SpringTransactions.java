package dev.fastbus.transaction;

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

	/**
	 * Creates the transactions of one broadcaster.
	 * @param context the shared parts
	 * @param outboxes its outboxes
	 * @param inspector looks inside the transactions' connections
	 * @param staging the staging table; without one {@code sync} is held in memory too
	 * @param stagingOutbox moves what that table holds into the log
	 */
	public SpringTransactions(SendContext context, Outboxes outboxes, CallerConnection.Inspector inspector,
			@Nullable JdbcStaging staging, @Nullable StagingOutbox stagingOutbox) {
		this.stack = new TransactionStack(
				new HeldBroadcasts.Parts(context, inspector, staging, new HeldUnitDispatcher(context, stagingOutbox)));
		this.outboxes = outboxes;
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
		if (stagingOutbox == null || (!transaction.isWatched() && TransactionStack.isInCompletionCallback())) {
			return transaction.hold(unit, outbox, false);
		}
		stagingOutbox.awaitRoom(unit);
		return transaction.hold(unit, outbox, true);
	}

	TransactionStack stack() {
		return this.stack;
	}

	ReactiveTransactions reactive() {
		return this.reactive;
	}

}
