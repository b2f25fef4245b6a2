package dev.fastbus.transaction;

import java.sql.SQLException;
import java.util.List;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.postgres.PostgresStaging;
import org.jspecify.annotations.Nullable;

import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;

/**
 * Holds broadcasts in Spring's transactions.
 * <p>
 * During the after-commit callbacks Spring still reports an active transaction, and only
 * a synchronization that was there before the commit can know better. So a
 * {@link TransactionWatcher} has every transaction joined at its beginning. One whose
 * manager is not a bean is joined at its first broadcast instead.
 */
public final class SpringTransactions implements Transactions {

	private final HeldBroadcasts.Parts parts;

	private final Lanes lanes;

	private final @Nullable StagingLane lane;

	/**
	 * Creates the transactions of one broadcaster.
	 * @param delivery the shared parts
	 * @param lanes its lanes
	 * @param staging the staging table; without one {@code sync} is held in memory too
	 * @param lane the lane that empties that table
	 */
	public SpringTransactions(Delivery delivery, Lanes lanes, @Nullable PostgresStaging staging,
			@Nullable StagingLane lane) {
		this.parts = new HeldBroadcasts.Parts(this, delivery, staging, new Handover(delivery, lane));
		this.lanes = lanes;
		this.lane = lane;
	}

	@Override
	public @Nullable Receipt hold(Unit unit, Outbox outbox) {
		StagingLane lane = (outbox.mode() == DeliveryMode.SYNC) ? this.lane : null;
		HeldBroadcasts transaction = openTransaction();
		if (transaction == null) {
			if (lane != null) {
				lane.awaitThreadsUnits();
			}
			return null;
		}
		if (!this.lanes.isRunning()) {
			throw Rejections.stopped();
		}
		if (lane == null || (!transaction.isWatched() && isInCompletionCallback())) {
			return transaction.hold(unit, outbox, false);
		}
		lane.awaitRoom(unit);
		return transaction.hold(unit, outbox, true);
	}

	void began(TransactionExecution execution) {
		if (TransactionSynchronizationManager.isSynchronizationActive()) {
			ConnectionHolder holder = (execution instanceof DefaultTransactionStatus status
					&& status.getTransaction() instanceof JdbcTransactionObjectSupport jdbc
					&& jdbc.hasConnectionHolder()) ? jdbc.getConnectionHolder() : null;
			HeldBroadcasts.join(this.parts, holder, true);
		}
	}

	void aboutToCommit() {
		HeldBroadcasts transaction = HeldBroadcasts.current(this.parts);
		if (transaction != null) {
			transaction.aboutToCommit();
		}
	}

	private @Nullable HeldBroadcasts openTransaction() {
		if (!TransactionSynchronizationManager.isActualTransactionActive()
				|| !TransactionSynchronizationManager.isSynchronizationActive()) {
			return null;
		}
		HeldBroadcasts transaction = HeldBroadcasts.current(this.parts);
		if (transaction == null) {
			return HeldBroadcasts.join(this.parts, onlyTransactionalConnection(), false);
		}
		return transaction.hasEnded() ? null : transaction;
	}

	private static @Nullable ConnectionHolder onlyTransactionalConnection() {
		List<ConnectionHolder> holders = TransactionSynchronizationManager.getResourceMap()
			.values()
			.stream()
			.filter(ConnectionHolder.class::isInstance)
			.map(ConnectionHolder.class::cast)
			.filter(SpringTransactions::isTransactional)
			.toList();
		return (holders.size() == 1) ? holders.get(0) : null;
	}

	private static boolean isTransactional(ConnectionHolder holder) {
		try {
			return holder.getConnectionHandle() != null && !holder.getConnection().getAutoCommit();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	/**
	 * Tells whether a transaction that was not watched may be over already, as when an
	 * after-commit listener calls a method that joins it. A row staged then might never
	 * be committed, whereas a unit held in memory is right either way.
	 */
	private static boolean isInCompletionCallback() {
		String invoker = TransactionSynchronizationUtils.class.getName();
		return StackWalker.getInstance()
			.walk((frames) -> frames.anyMatch((frame) -> frame.getClassName().equals(invoker)
					&& frame.getMethodName().startsWith("invokeAfter")));
	}

}
