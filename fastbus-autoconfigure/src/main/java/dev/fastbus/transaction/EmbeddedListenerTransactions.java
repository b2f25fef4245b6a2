package dev.fastbus.transaction;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.Position;
import dev.fastbus.receive.ListenerTransactions;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Progress;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.function.SingletonSupplier;

/**
 * Runs the memory store's durable listeners in transactions of an embedded database. A
 * listener that counts on the transaction that it gets in production then works in tests
 * too. The position is saved after the commit.
 */
public final class EmbeddedListenerTransactions implements ListenerTransactions {

	private final SingletonSupplier<Optional<TransactionTemplate>> template;

	private final DurableStore store;

	/**
	 * Creates an instance that looks at the transaction manager on its first call.
	 * @param managers gives the application's only or primary transaction manager, if any
	 * @param embedded tells whether a data source is an embedded database's
	 * @param store keeps the positions
	 */
	public EmbeddedListenerTransactions(Supplier<@Nullable PlatformTransactionManager> managers,
			Predicate<DataSource> embedded, DurableStore store) {
		this.template = SingletonSupplier.of(() -> Optional.ofNullable(managers.get())
			.filter((manager) -> !TenantRouting.appliesTo(manager)
					&& dataSourceOf(manager).filter(embedded).isPresent())
			.map(TransactionTemplate::new));
		this.store = store;
	}

	// JDBC's and JPA's managers share no type that has it.
	private static Optional<DataSource> dataSourceOf(PlatformTransactionManager manager) {
		BeanWrapper bean = new BeanWrapperImpl(manager);
		return (bean.isReadableProperty("dataSource")
				&& bean.getPropertyValue("dataSource") instanceof DataSource found) ? Optional.of(found)
						: Optional.empty();
	}

	@Override
	public Result run(Runnable call, Progress progress) {
		AtomicBoolean called = new AtomicBoolean();
		try {
			TransactionTemplate template = this.template.obtain().orElse(null);
			if (template == null) {
				return Result.UNAVAILABLE;
			}
			template.executeWithoutResult((status) -> {
				called.set(true);
				call.run();
			});
		}
		catch (RuntimeException ex) {
			throw called.get() ? ex : new NotBegunException(ex);
		}
		return save(progress);
	}

	private Result save(Progress progress) {
		Lease lease = progress.advances().get(0).lease();
		Duration timeout = lease.duration();
		if (this.store.advance(progress.advances(), Deadline.after(timeout)).size() < progress.advances().size()) {
			return Result.FENCED;
		}
		Position retried = progress.retried();
		if (retried != null) {
			this.store.deadLetters().retrySucceeded(lease.name(), retried, Deadline.after(timeout));
		}
		return Result.COMMITTED;
	}

}
