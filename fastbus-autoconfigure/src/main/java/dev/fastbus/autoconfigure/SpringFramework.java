package dev.fastbus.autoconfigure;

import java.util.List;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastHandler;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.SendTracer;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.bus.Framework;
import dev.fastbus.jdbc.JdbcStore;
import dev.fastbus.listener.AsyncMethods;
import dev.fastbus.memory.MemoryStore;
import dev.fastbus.metrics.MessageObservations;
import dev.fastbus.receive.HandlerDecorator;
import dev.fastbus.receive.ListenerTransactions;
import dev.fastbus.staging.StagingOutbox;
import dev.fastbus.store.Store;
import dev.fastbus.transaction.EmbeddedListenerTransactions;
import dev.fastbus.transaction.SpringListenerTransactions;
import dev.fastbus.transaction.SpringTransactions;
import dev.fastbus.transaction.TransactionWatcher;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.context.ApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.util.function.SingletonSupplier;

/**
 * What Spring adds to each bus: its transactions, and the application's error handlers
 * and tracing.
 */
final class SpringFramework implements Framework, SmartInitializingSingleton {

	private final ApplicationContext context;

	private final TransactionWatcher watcher;

	// Looked up late, so that they may depend on a bus, but by the end of start-up, so
	// that they exist at shutdown.
	private final SingletonSupplier<List<BroadcastErrorHandler>> errorHandlers;

	SpringFramework(ApplicationContext context, TransactionWatcher watcher) {
		this.context = context;
		this.watcher = watcher;
		this.errorHandlers = SingletonSupplier
			.of(() -> context.getBeanProvider(BroadcastErrorHandler.class).orderedStream().toList());
	}

	@Override
	public void afterSingletonsInstantiated() {
		this.errorHandlers.obtain();
	}

	@Override
	public List<BroadcastErrorHandler> errorHandlers(List<BroadcastErrorHandler> given) {
		return this.errorHandlers.obtain();
	}

	@Override
	public Transactions transactions(Store store, SendContext sending, Outboxes outboxes,
			@Nullable StagingOutbox staging) {
		SpringTransactions transactions = new SpringTransactions(sending, outboxes, JdbcStores::inspect,
				(store instanceof JdbcStore jdbc) ? jdbc.jdbcStaging() : null, staging, store instanceof MemoryStore);
		this.watcher.reportTo(transactions);
		return transactions;
	}

	@Override
	public ListenerTransactions listenerTransactions(Store store) {
		ObjectProvider<PlatformTransactionManager> managers = this.context
			.getBeanProvider(PlatformTransactionManager.class);
		if (store instanceof MemoryStore) {
			return new EmbeddedListenerTransactions(managers::getIfUnique,
					(dataSource) -> EmbeddedDatabases.isEmbedded(dataSource, this.context.getClassLoader()),
					store.durable());
		}
		return (store instanceof JdbcStore jdbc)
				? new SpringListenerTransactions(managers::getIfUnique, jdbc.durable(), jdbc.jdbcPositions())
				: ListenerTransactions.NONE;
	}

	@Override
	public void checkDurable(BroadcastHandler handler) {
		AsyncMethods.requireNoneIn(handler);
	}

	@Override
	public @Nullable SendTracer sendTracer(String bus) {
		SendTracer tracer = this.context.getBeanProvider(SendTracer.class).getIfAvailable();
		return (tracer instanceof MessageObservations observations) ? observations.of(bus) : tracer;
	}

	@Override
	public @Nullable HandlerDecorator handlerDecorator(String bus) {
		HandlerDecorator decorator = this.context.getBeanProvider(HandlerDecorator.class).getIfAvailable();
		return (decorator instanceof MessageObservations observations) ? observations.of(bus) : decorator;
	}

}
