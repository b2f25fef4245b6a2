package dev.fastbus.transaction;

import java.util.List;

import org.jspecify.annotations.Nullable;

import org.springframework.core.PriorityOrdered;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * One of a thread's open transactions, as Spring shows it. If it has synchronizations,
 * this is the first to hear of the commit, so no other can throw ahead of it, and what
 * those broadcast comes after what it held.
 */
final class FollowedTransaction implements TransactionSynchronization, PriorityOrdered {

	private final TransactionStack stack;

	private final HeldBroadcasts broadcasts;

	private final @Nullable TransactionExecution execution;

	private final @Nullable ConnectionHolder connection;

	private final List<Object> resources;

	private final boolean synchronizing = TransactionSynchronizationManager.isSynchronizationActive();

	private final boolean begunInCallback = !this.synchronizing
			&& TransactionSynchronizationManager.isActualTransactionActive();

	private boolean suspended;

	// JTA may complete a transaction on another thread.
	private volatile boolean completed;

	/**
	 * Creates an instance for the transaction that is current on this thread.
	 * @param execution its status, or {@code null} if its beginning was not seen
	 * @param resources what its manager has bound to the thread
	 */
	FollowedTransaction(TransactionStack stack, HeldBroadcasts broadcasts, @Nullable TransactionExecution execution,
			@Nullable ConnectionHolder connection, List<Object> resources) {
		this.stack = stack;
		this.broadcasts = broadcasts;
		this.execution = execution;
		this.connection = connection;
		this.resources = resources;
	}

	HeldBroadcasts broadcasts() {
		return this.broadcasts;
	}

	@Nullable TransactionExecution execution() {
		return this.execution;
	}

	@Nullable ConnectionHolder connection() {
		return this.connection;
	}

	boolean owns(Object resource) {
		return this.resources.contains(resource) || resource.equals(this.connection);
	}

	boolean isSynchronizing() {
		return this.synchronizing;
	}

	/** Tells whether the thread's current synchronizations are this transaction's. */
	boolean hasTheSynchronizations() {
		return this.synchronizing && !this.suspended;
	}

	/** Tells whether it began in another transaction's after-completion callback. */
	boolean isBegunInCallback() {
		return this.begunInCallback;
	}

	/**
	 * Tells whether work on this thread still goes into the transaction. Another manager
	 * suspends its synchronizations but leaves it open, and only its own manager unbinds
	 * its resources.
	 */
	boolean isInEffect() {
		return this.resources.isEmpty() ? !this.suspended
				: TransactionSynchronizationManager.getResourceMap().values().containsAll(this.resources);
	}

	boolean isCompleted() {
		return this.completed || (this.execution != null && this.execution.isCompleted());
	}

	@Override
	public int getOrder() {
		return HIGHEST_PRECEDENCE;
	}

	@Override
	public void suspend() {
		this.suspended = true;
		this.broadcasts.interrupted();
	}

	@Override
	public void resume() {
		this.suspended = false;
	}

	@Override
	public void savepoint(Object savepoint) {
		this.broadcasts.savepoint(savepoint);
	}

	@Override
	public void savepointRollback(Object savepoint) {
		this.broadcasts.rollBackTo(savepoint);
	}

	@Override
	public void beforeCommit(boolean readOnly) {
		if (this.execution == null) {
			this.broadcasts.aboutToCommit();
		}
	}

	@Override
	public void beforeCompletion() {
		this.broadcasts.aboutToEnd();
	}

	@Override
	public void afterCommit() {
		this.broadcasts.end(TransactionResult.COMMITTED);
	}

	@Override
	public void afterCompletion(int status) {
		this.completed = true;
		try {
			this.broadcasts.end(switch (status) {
				case STATUS_COMMITTED -> TransactionResult.COMMITTED;
				case STATUS_ROLLED_BACK -> TransactionResult.ROLLED_BACK;
				default -> TransactionResult.UNKNOWN;
			});
		}
		finally {
			if (status != STATUS_COMMITTED) {
				this.stack.failed();
			}
			this.stack.dropCompleted();
		}
	}

}
