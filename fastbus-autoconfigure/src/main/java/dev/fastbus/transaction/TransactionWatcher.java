package dev.fastbus.transaction;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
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

	// Added late, because a post-processor must not cause other beans to be created.
	private final List<SpringTransactions> buses = new CopyOnWriteArrayList<>();

	public void reportTo(SpringTransactions transactions) {
		this.buses.add(transactions);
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
		if (transaction instanceof TransactionStatus) {
			this.buses.forEach((bus) -> event.accept(bus.stack()));
		}
	}

	private final class Listener implements TransactionExecutionListener {

		@Override
		public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
			if (failure != null) {
				return;
			}
			for (SpringTransactions bus : TransactionWatcher.this.buses) {
				if (transaction instanceof TransactionStatus) {
					bus.stack().began(transaction);
				}
				else {
					bus.reactive().began();
				}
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
