package dev.fastbus.event;

import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.transaction.TenantRouting;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Gives a received event the transaction that its listeners count on. That is the
 * application's own where one can be begun, and otherwise one that has only the phases.
 */
final class EventTransactions {

	private static final Logger logger = LoggerFactory.getLogger(EventTransactions.class);

	private final TransactionTemplate phasesOnly = new TransactionTemplate(new PhasesOnly());

	private final @Nullable TransactionTemplate own;

	private final boolean transactional;

	EventTransactions(ObjectProvider<PlatformTransactionManager> managers) {
		PlatformTransactionManager manager = managers.getIfUnique();
		this.own = (manager == null || TenantRouting.appliesTo(manager)) ? null : new TransactionTemplate(manager);
		this.transactional = managers.stream().findAny().isPresent();
	}

	void run(Runnable publication) {
		if (!this.transactional) {
			publication.run();
		}
		else if (this.own == null || !runIn(this.own, publication)) {
			this.phasesOnly.executeWithoutResult((status) -> publication.run());
		}
	}

	private boolean runIn(TransactionTemplate template, Runnable publication) {
		AtomicBoolean called = new AtomicBoolean();
		try {
			template.executeWithoutResult((status) -> {
				// Without synchronization, as by default with Kafka, there are no phases.
				if (TransactionSynchronizationManager.isSynchronizationActive()) {
					called.set(true);
					publication.run();
				}
			});
		}
		catch (RuntimeException ex) {
			if (called.get()) {
				throw ex;
			}
			logger.warn("Could not begin a transaction for an event, so its listeners run without: {}", ex.toString());
		}
		return called.get();
	}

	private static final class PhasesOnly extends AbstractPlatformTransactionManager {

		private static final long serialVersionUID = 1L;

		@Override
		protected Object doGetTransaction() {
			return this;
		}

		@Override
		protected void doBegin(Object transaction, TransactionDefinition definition) {
		}

		@Override
		protected void doCommit(DefaultTransactionStatus status) {
		}

		@Override
		protected void doRollback(DefaultTransactionStatus status) {
		}

	}

}
