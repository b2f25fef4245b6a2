package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.TransactionStatus;

/**
 * Tells {@link SpringTransactions} when the transactions of every manager bean begin and
 * end.
 */
public final class TransactionWatcher implements BeanPostProcessor {

	// Not a bean, or Spring Boot would add it to its own manager a second time.
	private final TransactionExecutionListener listener = new Listener();

	private final TransactionExecutionListener lastListener = new LastListener();

	// Set late, because a post-processor must not cause other beans to be created.
	private volatile @Nullable SpringTransactions transactions;

	public void reportTo(SpringTransactions transactions) {
		this.transactions = transactions;
	}

	@Override
	public Object postProcessBeforeInitialization(Object bean, String beanName) {
		if (bean instanceof ConfigurableTransactionManager manager
				&& !manager.getTransactionExecutionListeners().contains(this.listener)) {
			// The collection that it has may be immutable, or shared with other managers.
			List<TransactionExecutionListener> listeners = new ArrayList<>(manager.getTransactionExecutionListeners());
			// First to hear of an end, since a listener that throws silences the rest.
			listeners.add(0, this.listener);
			listeners.add(this.lastListener);
			manager.setTransactionExecutionListeners(listeners);
		}
		return bean;
	}

	private void report(TransactionExecution transaction, Consumer<TransactionStack> event) {
		SpringTransactions transactions = this.transactions;
		if (transactions != null && transaction instanceof TransactionStatus) {
			event.accept(transactions.stack());
		}
	}

	private final class Listener implements TransactionExecutionListener {

		@Override
		public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
			SpringTransactions transactions = TransactionWatcher.this.transactions;
			if (transactions == null || failure != null) {
				return;
			}
			if (transaction instanceof TransactionStatus) {
				transactions.stack().began(transaction);
			}
			else {
				transactions.reactive().began();
			}
		}

		@Override
		public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
			report(transaction, (stack) -> stack.committed(transaction, failure != null));
		}

		@Override
		public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
			report(transaction, (stack) -> stack.rolledBack(transaction));
		}

	}

	/** Comes after whatever other listeners do in the transaction. */
	private final class LastListener implements TransactionExecutionListener {

		@Override
		public void beforeCommit(TransactionExecution transaction) {
			report(transaction, (stack) -> stack.aboutToCommit(transaction));
		}

	}

}
