package dev.fastbus.jdbc;

import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;

import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Opens connections with the application's settings, but outside its pool. It goes
 * through a URL's hosts itself, because drivers let a silent one use up the time of all.
 */
public abstract class DriverSource implements ConnectionSource {

	private static final long FIRST_ROUND_SECONDS = 3;

	private final Supplier<String> url;

	private final Supplier<Properties> properties;

	private final Pool pool;

	// Outlasts a call, so that calls too short for a silent host still get past it.
	private final AtomicInteger firstHost = new AtomicInteger();

	private @Nullable Connection containerKeeper;

	private boolean closed;

	protected DriverSource(Supplier<String> url, Supplier<Properties> properties, Pool pool) {
		this.url = url;
		this.properties = properties;
		this.pool = pool;
	}

	@Override
	public final String url() {
		return this.url.get();
	}

	@Override
	public final Connection open(Deadline deadline, Properties capture) throws SQLException {
		Properties given = new Properties();
		this.properties.get().forEach((name, value) -> given.setProperty(name.toString(), value.toString()));
		JdbcUrl url = new JdbcUrl(this.url.get());
		Connection connection = open(url, given, deadline, capture);
		return (url.namesAContainer() && keep(connection)) ? open(deadline, capture) : connection;
	}

	/**
	 * Opens one connection.
	 * @param url the application's URL
	 * @param given a copy of its driver properties
	 * @param deadline when the caller stops waiting
	 * @param capture the properties that let fastbus hold the socket
	 * @return the connection
	 * @throws SQLException if that fails
	 */
	protected abstract Connection open(JdbcUrl url, Properties given, Deadline deadline, Properties capture)
			throws SQLException;

	/** Tells whether a failure to connect would be the same next time. */
	protected abstract boolean isRefusal(SQLException failure);

	/** Explains that no driver takes a URL. */
	protected abstract DatabaseSetupException noDriver(JdbcUrl url, @Nullable Throwable cause);

	protected final List<String> initSql() {
		return this.pool.initSql();
	}

	@Override
	public synchronized void close() {
		this.closed = true;
		if (this.containerKeeper != null) {
			Connector.abandon(this.containerKeeper);
			this.containerKeeper = null;
		}
	}

	// Without one that stays open, the log would vanish between two connections.
	private synchronized boolean keep(Connection connection) {
		if (this.closed || this.containerKeeper != null) {
			return false;
		}
		this.containerKeeper = connection;
		return true;
	}

	/**
	 * Tries each host briefly, and then for twice as long each time, since a silent host
	 * can't be told from a slow one.
	 */
	protected final Connection openPrimary(List<JdbcUrl> hosts, Deadline deadline, Attempt attempt)
			throws SQLException {
		long share = deadline.remaining().toSeconds() / (hosts.size() + 1);
		for (long seconds = Math.max(1, Math.min(FIRST_ROUND_SECONDS, share));; seconds *= 2) {
			SQLException failure = null;
			boolean metSilence = false;
			int first = this.firstHost.get();
			for (int i = 0; i < hosts.size() && (i == 0 || isWanted(deadline)); i++) {
				int host = (first + i) % hosts.size();
				try {
					Connection connection = attempt.open(hosts.get(host), Duration.ofSeconds(seconds));
					this.firstHost.set(host);
					return connection;
				}
				catch (SQLException ex) {
					this.firstHost.compareAndSet(host, (host + 1) % hosts.size());
					metSilence |= Stream.<Throwable>iterate(ex, Objects::nonNull, Throwable::getCause)
						.anyMatch(SocketTimeoutException.class::isInstance);
					failure = (failure != null && isRefusal(failure)) ? failure : ex;
				}
			}
			if (isRefusal(Objects.requireNonNull(failure)) || !metSilence || !isWanted(deadline)) {
				throw failure;
			}
		}
	}

	private static boolean isWanted(Deadline deadline) {
		return !deadline.hasPassed() && !Thread.currentThread().isInterrupted();
	}

	protected final Connection connect(Driver driver, JdbcUrl url, Properties properties) throws SQLException {
		Connection connection = driver.connect(url.text(), properties);
		if (connection == null) {
			throw noDriver(url, null);
		}
		return connection;
	}

	/**
	 * Finds a URL's driver, which may wrap another, for tracing or a cloud's
	 * authentication.
	 */
	protected final Driver findDriver(JdbcUrl url) {
		try {
			return DriverManager.getDriver(url.text());
		}
		catch (SQLException ex) {
			String name = this.pool.driverClassName();
			if (name == null) {
				throw noDriver(url, ex);
			}
			return instantiate(name, url);
		}
	}

	private Driver instantiate(String driver, JdbcUrl url) {
		try {
			ClassLoader loader = Objects.requireNonNullElse(Thread.currentThread().getContextClassLoader(),
					DriverSource.class.getClassLoader());
			return Class.forName(driver, true, loader).asSubclass(Driver.class).getConstructor().newInstance();
		}
		catch (ReflectiveOperationException ex) {
			throw noDriver(url, ex);
		}
	}

	/**
	 * One attempt to reach one host.
	 */
	@FunctionalInterface
	protected interface Attempt {

		/**
		 * Connects, and fails unless the host is the primary.
		 * @param host its URL
		 * @param limit how long it may stay silent
		 * @return the connection
		 * @throws SQLException if that fails
		 */
		Connection open(JdbcUrl host, Duration limit) throws SQLException;

	}

}
