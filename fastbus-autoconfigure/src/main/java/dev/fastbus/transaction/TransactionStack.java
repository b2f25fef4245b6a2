package dev.fastbus.transaction;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

import dev.fastbus.BroadcastRejectedException;
import org.jspecify.annotations.Nullable;

import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.jdbc.datasource.JdbcTransactionObjectSupport;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.ResourceHolderSupport;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;

/**
 * Knows each thread's open transactions, and which of them a broadcast belongs to: the
 * innermost that is in effect.
 * <p>
 * Spring's synchronizations don't tell. A manager may have none, as Kafka's has by
 * default, and during the after-commit callbacks they still show an active transaction.
 * So a {@link TransactionWatcher} reports the transactions of manager beans from their
 * beginning. That of another manager is joined at its first broadcast, if it can be.
 */
final class TransactionStack {

	private final HeldBroadcasts.Parts parts;

	TransactionStack(HeldBroadcasts.Parts parts) {
		this.parts = parts;
	}

	/**
	 * Finds the transaction that a broadcast on this thread belongs to.
	 * @throws BroadcastRejectedException if there is one whose end cannot be seen
	 */
	@Nullable HeldBroadcasts current() {
		boolean active = TransactionSynchronizationManager.isActualTransactionActive();
		if (!active && TransactionSynchronizationManager.getResourceMap().isEmpty()) {
			return null;
		}
		dropCompleted();
		FollowedTransaction transaction;
		if (!active) {
			rejectUnknownTransaction();
			transaction = innermost(FollowedTransaction::isInEffect);
		}
		else if (TransactionSynchronizationManager.isSynchronizationActive()) {
			transaction = synchronizing();
		}
		else {
			transaction = innermost((open) -> open.isBegunInCallback() && open.isInEffect());
		}
		return (transaction == null || transaction.broadcasts().hasEnded()) ? null : transaction.broadcasts();
	}

	List<OpenTransaction> inEffect() {
		HeldBroadcasts current = current();
		if (current == null) {
			return List.of();
		}
		List<OpenTransaction> inEffect = new ArrayList<>(1);
		for (FollowedTransaction open : transactions()) {
			if (open.broadcasts().equals(current) || (!open.broadcasts().hasEnded() && open.isInEffect())) {
				inEffect.add(open.broadcasts());
			}
		}
		return inEffect;
	}

	boolean anyOpen(Predicate<HeldBroadcasts> condition) {
		return innermost((open) -> condition.test(open.broadcasts())) != null;
	}

	/**
	 * Hears that a transaction has not committed, although others may have seen its work.
	 */
	void failed() {
		transactions().forEach((open) -> open.broadcasts().partlyRolledBack());
	}

	private FollowedTransaction synchronizing() {
		FollowedTransaction transaction = innermost(FollowedTransaction::hasTheSynchronizations);
		if (transaction != null) {
			return transaction;
		}
		List<ConnectionHolder> connections = unknownResources().stream()
			.filter(ConnectionHolder.class::isInstance)
			.map(ConnectionHolder.class::cast)
			.filter(TransactionStack::isTransactional)
			.toList();
		if (connections.isEmpty() && innermost((open) -> !open.isSynchronizing()) != null) {
			// A method that joins a transaction while there are no synchronizations gets
			// its own, which hear of a commit when the method returns.
			transaction = innermost((open) -> open.connection() != null && open.isInEffect());
		}
		return (transaction != null) ? transaction : push(null, (connections.size() == 1) ? connections.get(0) : null,
				TransactionSynchronizationManager.isCurrentTransactionReadOnly());
	}

	private void rejectUnknownTransaction() {
		// A scope with no transaction binds resources too, each with a synchronization.
		if (TransactionSynchronizationManager.isSynchronizationActive()
				&& !TransactionSynchronizationManager.getSynchronizations().isEmpty()) {
			return;
		}
		for (Object resource : unknownResources()) {
			if (isEnlisted(resource) && !isInCompletionCallback()) {
				throw new BroadcastRejectedException(BroadcastRejectedException.Reason.TRANSACTION,
						"The thread is in a transaction (it has a " + resource.getClass().getSimpleName()
								+ ") whose end cannot be seen: its manager is not a bean, and has synchronization "
								+ "turned off. Nothing was accepted. Make the transaction manager a bean, or broadcast "
								+ "outside the transaction.",
						null);
			}
		}
	}

	void began(TransactionExecution execution) {
		dropCompleted();
		if (execution.isNewTransaction()) {
			push(execution, connectionOf(execution), execution.isReadOnly());
		}
		else {
			HeldBroadcasts enclosing = enclosing(execution);
			if (enclosing != null) {
				enclosing.savepoint(execution);
			}
		}
	}

	void aboutToCommit(TransactionExecution execution) {
		FollowedTransaction transaction = find(execution);
		if (transaction != null) {
			transaction.broadcasts().aboutToCommit();
		}
	}

	void committed(TransactionExecution execution, boolean failed) {
		FollowedTransaction transaction = find(execution);
		if (transaction != null) {
			transaction.afterCompletion(
					failed ? TransactionSynchronization.STATUS_UNKNOWN : TransactionSynchronization.STATUS_COMMITTED);
		}
	}

	void rolledBack(TransactionExecution execution) {
		FollowedTransaction transaction = find(execution);
		if (transaction != null) {
			// Spring also rolls back after a commit that timed out, which proves nothing.
			transaction.afterCompletion(TransactionSynchronization.STATUS_UNKNOWN);
		}
		else if (!execution.isNewTransaction()) {
			HeldBroadcasts enclosing = enclosing(execution);
			if (enclosing != null) {
				enclosing.rollBackTo(execution);
			}
		}
	}

	/** Finds the transaction of a savepoint, unless a synchronization hears of it. */
	private @Nullable HeldBroadcasts enclosing(TransactionExecution nested) {
		ConnectionHolder connection = connectionOf(nested);
		FollowedTransaction transaction = innermost(
				(open) -> (connection != null) ? open.owns(connection) : open.isInEffect());
		return (transaction == null || transaction.hasTheSynchronizations()) ? null : transaction.broadcasts();
	}

	private FollowedTransaction push(@Nullable TransactionExecution execution, @Nullable ConnectionHolder connection,
			boolean readOnly) {
		List<Object> resources = unknownResources();
		// By its first broadcast a transaction also has resources that come and go.
		resources.removeIf((resource) -> !resource.equals(connection) && (execution == null || !isEnlisted(resource)));
		FollowedTransaction transaction = new FollowedTransaction(this,
				new HeldBroadcasts(this.parts, connection, execution != null, readOnly), execution, connection,
				resources);
		Open open = open();
		if (open == null) {
			open = new Open(new ArrayList<>(2));
			TransactionSynchronizationManager.bindResource(this, open);
		}
		open.transactions().forEach((outer) -> outer.broadcasts().interrupted());
		open.transactions().add(transaction);
		if (transaction.isSynchronizing()) {
			TransactionSynchronizationManager.registerSynchronization(transaction);
		}
		return transaction;
	}

	void dropCompleted() {
		Open open = open();
		if (open != null && open.transactions().removeIf(FollowedTransaction::isCompleted)
				&& open.transactions().isEmpty()) {
			TransactionSynchronizationManager.unbindResource(this);
		}
	}

	private @Nullable FollowedTransaction find(TransactionExecution execution) {
		return innermost((open) -> execution.equals(open.execution()));
	}

	private @Nullable FollowedTransaction innermost(Predicate<FollowedTransaction> condition) {
		List<FollowedTransaction> transactions = transactions();
		for (int i = transactions.size() - 1; i >= 0; i--) {
			if (condition.test(transactions.get(i))) {
				return transactions.get(i);
			}
		}
		return null;
	}

	private List<FollowedTransaction> transactions() {
		Open open = open();
		return (open != null) ? open.transactions() : List.of();
	}

	private @Nullable Open open() {
		return (Open) TransactionSynchronizationManager.getResource(this);
	}

	/** Returns the thread's resources that no followed transaction accounts for. */
	private List<Object> unknownResources() {
		List<Object> resources = new ArrayList<>(TransactionSynchronizationManager.getResourceMap().values());
		resources.removeIf((resource) -> innermost((open) -> open.owns(resource)) != null);
		return resources;
	}

	private static boolean isEnlisted(Object resource) {
		return resource instanceof ResourceHolderSupport holder && holder.isSynchronizedWithTransaction();
	}

	private static @Nullable ConnectionHolder connectionOf(TransactionExecution execution) {
		return (execution instanceof DefaultTransactionStatus status
				&& status.getTransaction() instanceof JdbcTransactionObjectSupport jdbc && jdbc.hasConnectionHolder())
						? jdbc.getConnectionHolder() : null;
	}

	private static boolean isTransactional(ConnectionHolder holder) {
		try {
			return holder.getConnectionHandle() != null && !holder.getConnection().getAutoCommit();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	/** Tells whether Spring is calling synchronizations after a transaction's end. */
	static boolean isInCompletionCallback() {
		String invoker = TransactionSynchronizationUtils.class.getName();
		return StackWalker.getInstance()
			.walk((frames) -> frames.anyMatch((frame) -> frame.getClassName().equals(invoker)
					&& frame.getMethodName().startsWith("invokeAfter")));
	}

	/** One thread's transactions, outermost first. */
	private record Open(List<FollowedTransaction> transactions) {
	}

}
