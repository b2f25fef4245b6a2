package dev.fastbus.transaction;

import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.BroadcastRejectedException;
import io.micrometer.context.ContextRegistry;
import io.micrometer.context.ThreadLocalAccessor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Hooks;

import org.springframework.transaction.reactive.TransactionContext;
import org.springframework.util.ClassUtils;

/**
 * Rejects broadcasts in reactive transactions. Such a transaction lives in its pipeline's
 * context, which a plain call can see only where Reactor's context propagation copies it
 * to the thread.
 */
final class ReactiveTransactions {

	private static final Logger logger = LoggerFactory.getLogger(ReactiveTransactions.class);

	private static final boolean VISIBLE = isPresent("reactor.core.publisher.Hooks")
			&& isPresent("io.micrometer.context.ContextRegistry");

	private final AtomicBoolean warned = new AtomicBoolean();

	ReactiveTransactions() {
		if (VISIBLE) {
			Propagation.register();
		}
	}

	void rejectIfInside() {
		if (VISIBLE && Propagation.isInTransaction()) {
			throw new BroadcastRejectedException(BroadcastRejectedException.Reason.TRANSACTION,
					"The call is inside a reactive transaction, whose rollback would not take the message back. "
							+ "Nothing was accepted. Broadcast after the transactional part of the pipeline.",
					null);
		}
	}

	void began() {
		if (!(VISIBLE && Propagation.isAutomatic()) && !this.warned.getAndSet(true)) {
			logger.warn("The application uses reactive transactions, and a broadcast inside one is sent even if it "
					+ "rolls back. To have such calls rejected, add io.micrometer:context-propagation and set "
					+ "spring.reactor.context-propagation=auto.");
		}
	}

	private static boolean isPresent(String className) {
		return ClassUtils.isPresent(className, ReactiveTransactions.class.getClassLoader());
	}

	/**
	 * Reads Spring's key from a pipeline's context, but carries the value between threads
	 * under a key of its own. Under Spring's, it would be captured into unrelated
	 * pipelines, which would then join the transaction.
	 */
	private static final class Propagation implements ThreadLocalAccessor<TransactionContext> {

		private static final ThreadLocal<@Nullable Scope> SCOPE = new ThreadLocal<>();

		private static final ThreadLocal<@Nullable TransactionContext> CARRIED = new ThreadLocal<>();

		static synchronized void register() {
			// In this order, so that what is carried is saved before a scope changes it.
			ContextRegistry.getInstance()
				.registerThreadLocalAccessor("fastbus.reactive-transaction", Propagation::current, CARRIED::set,
						CARRIED::remove)
				.registerThreadLocalAccessor(new Propagation());
		}

		static boolean isAutomatic() {
			return Hooks.isAutomaticContextPropagationEnabled();
		}

		static boolean isInTransaction() {
			TransactionContext context = current();
			// The synchronizations are gone once the transaction has completed.
			return context != null && context.isActualTransactionActive() && context.getSynchronizations() != null;
		}

		private static @Nullable TransactionContext current() {
			Scope scope = SCOPE.get();
			return (scope != null && scope.context() != null) ? scope.context() : CARRIED.get();
		}

		@Override
		public Object key() {
			return TransactionContext.class;
		}

		@Override
		public @Nullable TransactionContext getValue() {
			return null;
		}

		@Override
		public void setValue(TransactionContext context) {
			SCOPE.set(new Scope(context, SCOPE.get()));
		}

		@Override
		public void setValue() {
			SCOPE.set(new Scope(null, SCOPE.get()));
		}

		@Override
		public void restore() {
			Scope scope = SCOPE.get();
			SCOPE.set((scope != null) ? scope.outer() : null);
		}

		private record Scope(@Nullable TransactionContext context, @Nullable Scope outer) {
		}

	}

}
