package dev.fastbus.transaction;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.FastbusException;
import dev.fastbus.jdbc.JdbcPositions;
import dev.fastbus.receive.ListenerTransactions;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Progress;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.jdbc.datasource.DataSourceUtils;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Runs durable listeners in the application's own transactions, JDBC or JPA, when those
 * are on the bus's database. URLs can't tell, given poolers and aliases. The fencing
 * token can: it is random, so only the bus's database has it.
 */
public final class SpringListenerTransactions implements ListenerTransactions {

	private static final Logger logger = LoggerFactory.getLogger(SpringListenerTransactions.class);

	private final Supplier<@Nullable PlatformTransactionManager> managers;

	private final DurableStore store;

	private final JdbcPositions positions;

	private volatile @Nullable Route route;

	private volatile boolean unavailable;

	/**
	 * Creates an instance that looks at the transaction manager on its first call.
	 * @param managers gives the application's only or primary transaction manager, if any
	 * @param store the store on fastbus's own connections
	 * @param positions the same positions, on the application's connections
	 */
	public SpringListenerTransactions(Supplier<@Nullable PlatformTransactionManager> managers, DurableStore store,
			JdbcPositions positions) {
		this.managers = managers;
		this.store = store;
		this.positions = positions;
	}

	@Override
	public Result run(Runnable call, Progress progress) {
		AtomicBoolean called = new AtomicBoolean();
		try {
			if (this.route == null && !this.unavailable) {
				Advance first = progress.advances().get(0);
				findRoute(new Progress(
						List.of(new Advance(first.lease(), first.partition(), first.from(), first.from())), null));
			}
			Route route = this.route;
			if (route == null) {
				return Result.UNAVAILABLE;
			}
			route.template().executeWithoutResult((status) -> {
				// A lazy data source would otherwise make an outage look like the
				// listener's fault.
				connect(route.dataSource());
				called.set(true);
				call.run();
				TransactionSynchronizationManager.registerSynchronization(new LastStep(route, status, progress));
			});
			return Result.COMMITTED;
		}
		catch (FencedException ex) {
			return Result.FENCED;
		}
		catch (RuntimeException ex) {
			throw called.get() ? ex : new NotBegunException(ex);
		}
	}

	private static void connect(DataSource dataSource) {
		try {
			onConnection(dataSource, Connection::getMetaData);
		}
		catch (SQLException ex) {
			throw new FastbusException("Could not connect: " + ex.getMessage(), ex);
		}
	}

	// Partitions begin together, and one answer serves them all.
	private synchronized void findRoute(Progress noChange) {
		if (this.route != null || this.unavailable) {
			return;
		}
		PlatformTransactionManager manager = this.managers.get();
		if (manager == null) {
			doWithout("the application has no single or primary transaction manager");
			return;
		}
		if (TenantRouting.appliesTo(manager)) {
			this.unavailable = true;
			logger.warn("Durable listeners run outside a transaction and save their positions after each call, so a "
					+ "call may be repeated: the application routes by tenant, and a transaction begun before the "
					+ "call would be the wrong tenant's");
			return;
		}
		TransactionTemplate template = new TransactionTemplate(manager);
		template.setName("fastbus durable listener");
		Optional<DataSource> found = Objects.requireNonNull(template.execute((status) -> {
			status.setRollbackOnly();
			return findDataSource(noChange);
		}));
		if (found.isPresent()) {
			this.route = new Route(template, found.get());
			logger.info("Durable listeners run in transactions that also save their positions");
		}
		else if (!this.store.advance(noChange.advances(), Deadline.after(noChange.advances().get(0).lease().duration()))
			.isEmpty()) {
			doWithout("the application's transactions cannot write to " + this.positions.location()
					+ " of the bus's database");
		}
		else {
			// The token is stale, so not finding it proves nothing.
			throw new FencedException();
		}
	}

	private void doWithout(String reason) {
		this.unavailable = true;
		logger.info("Durable listeners save their positions after each call, so a call may be repeated: {}", reason);
	}

	private Optional<DataSource> findDataSource(Progress noChange) {
		if (TransactionSynchronizationManager.isSynchronizationActive()) {
			for (Object key : TransactionSynchronizationManager.getResourceMap().keySet().toArray()) {
				if (key instanceof DataSource dataSource && !TenantRouting.appliesTo(dataSource)
						&& hasToken(dataSource, noChange)) {
					return Optional.of(dataSource);
				}
			}
		}
		return Optional.empty();
	}

	private boolean hasToken(DataSource dataSource, Progress noChange) {
		try {
			return onConnection(dataSource, (connection) -> this.positions.canAdvance(connection, noChange));
		}
		catch (SQLException ex) {
			throw notSaved(ex);
		}
	}

	private static <T> T onConnection(DataSource dataSource, ConnectionWork<T> work) throws SQLException {
		Connection connection = DataSourceUtils.doGetConnection(dataSource);
		try {
			return work.run(connection);
		}
		finally {
			DataSourceUtils.releaseConnection(connection, dataSource);
		}
	}

	private static FastbusException notSaved(SQLException cause) {
		return new FastbusException(
				"Could not save the listener's position: " + cause.getSQLState() + ", " + cause.getMessage(), cause);
	}

	private interface ConnectionWork<T> {

		T run(Connection connection) throws SQLException;

	}

	private record Route(TransactionTemplate template, DataSource dataSource) {
	}

	/**
	 * Advances after the listener's own before-commit callbacks and JPA's flush, so that
	 * no application code runs while the position's row is locked.
	 */
	private final class LastStep implements TransactionSynchronization {

		private final Route route;

		private final TransactionStatus status;

		private final Progress progress;

		private LastStep(Route route, TransactionStatus status, Progress progress) {
			this.route = route;
			this.status = status;
			this.progress = progress;
		}

		@Override
		public void beforeCommit(boolean readOnly) {
			this.status.flush();
			try {
				if (!onConnection(this.route.dataSource(),
						(connection) -> SpringListenerTransactions.this.positions.advance(connection, this.progress))) {
					throw new FencedException();
				}
			}
			catch (SQLException ex) {
				throw notSaved(ex);
			}
		}

	}

	private static final class FencedException extends RuntimeException {

		private static final long serialVersionUID = 1L;

	}

}
