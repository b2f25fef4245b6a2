package dev.fastbus.transaction;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.staging.StagingRelay;
import org.jspecify.annotations.Nullable;

/**
 * Holds broadcasts in Spring's transactions.
 */
public final class SpringTransactions implements Transactions {

	private final TransactionStack stack;

	private final ReactiveTransactions reactive = new ReactiveTransactions();

	private final Lanes lanes;

	private final @Nullable StagingRelay relay;

	/**
	 * Creates the transactions of one broadcaster.
	 * @param delivery the shared parts
	 * @param lanes its lanes
	 * @param inspector looks inside the transactions' connections
	 * @param staging the staging table; without one {@code sync} is held in memory too
	 * @param relay the relay that empties that table
	 */
	public SpringTransactions(Delivery delivery, Lanes lanes, CallerConnection.Inspector inspector,
			@Nullable JdbcStaging staging, @Nullable StagingRelay relay) {
		this.stack = new TransactionStack(
				new HeldBroadcasts.Parts(delivery, inspector, staging, new HeldUnitDispatcher(delivery, relay)));
		this.lanes = lanes;
		this.relay = relay;
	}

	@Override
	public @Nullable Receipt hold(Unit unit, Outbox outbox) {
		StagingRelay relay = (outbox.mode() == DeliveryMode.SYNC) ? this.relay : null;
		HeldBroadcasts transaction = this.stack.current();
		if (transaction == null) {
			this.reactive.rejectIfInside();
			if (relay != null) {
				relay.awaitThreadsUnits();
			}
			return null;
		}
		if (!this.lanes.isRunning()) {
			throw Rejections.stopped();
		}
		// One that was not watched may be over already. A row staged then might never be
		// committed, whereas a unit held in memory is right either way.
		if (relay == null || (!transaction.isWatched() && TransactionStack.isInCompletionCallback())) {
			return transaction.hold(unit, outbox, false);
		}
		relay.awaitRoom(unit);
		return transaction.hold(unit, outbox, true);
	}

	TransactionStack stack() {
		return this.stack;
	}

	ReactiveTransactions reactive() {
		return this.reactive;
	}

}
