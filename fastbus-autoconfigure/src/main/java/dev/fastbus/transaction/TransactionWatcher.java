package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.transaction.ConfigurableTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;

/**
 * Tells {@link SpringTransactions} when the transactions of every manager bean begin and
 * are about to commit.
 */
public final class TransactionWatcher implements BeanPostProcessor {

	// Not a bean, or Spring Boot would add it to its own manager a second time.
	private final TransactionExecutionListener listener = new Listener();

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
			listeners.add(this.listener);
			manager.setTransactionExecutionListeners(listeners);
		}
		return bean;
	}

	private final class Listener implements TransactionExecutionListener {

		@Override
		public void afterBegin(TransactionExecution transaction, @Nullable Throwable beginFailure) {
			SpringTransactions transactions = TransactionWatcher.this.transactions;
			if (transactions != null && beginFailure == null && transaction.isNewTransaction()) {
				transactions.began(transaction);
			}
		}

		@Override
		public void beforeCommit(TransactionExecution transaction) {
			SpringTransactions transactions = TransactionWatcher.this.transactions;
			if (transactions != null && transaction.isNewTransaction()) {
				transactions.aboutToCommit();
			}
		}

	}

}
