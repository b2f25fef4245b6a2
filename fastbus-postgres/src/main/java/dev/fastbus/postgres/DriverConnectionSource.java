package dev.fastbus.postgres;

import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;

import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.Connector;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/**
 * Opens connections with the application's settings, but outside its pool. It goes
 * through a URL's hosts itself, because the driver lets a silent one use up the time of
 * all.
 */
final class DriverConnectionSource implements ConnectionSource {

	private static final long FIRST_ROUND_SECONDS = 3;

	private final Supplier<String> url;

	private final Supplier<Properties> properties;

	private final Pool pool;

	private final Schema schema;

	// Outlasts a call, so that calls too short for a silent host still get past it.
	private final AtomicInteger firstHost = new AtomicInteger();

	private @Nullable Connection containerKeeper;

	private boolean closed;

	DriverConnectionSource(Supplier<String> url, Supplier<Properties> properties, Pool pool, Schema schema) {
		this.url = url;
		this.properties = properties;
		this.pool = pool;
		this.schema = schema;
	}

	@Override
	public String url() {
		return this.url.get();
	}

	@Override
	public Connection open(Deadline deadline, Properties capture) throws SQLException {
		Properties given = new Properties();
		this.properties.get().forEach((name, value) -> given.setProperty(name.toString(), value.toString()));
		JdbcUrl url = new JdbcUrl(this.url.get());
		java.sql.Driver driver = driverFor(url);
		// A wrapping driver may open further sockets with the same properties.
		if (url.isNative() && !PGProperty.SOCKET_FACTORY.isPresent(parse(url, given))) {
			given.putAll(capture);
		}
		if (!url.mentionsPostgres()) {
			return prepare(connect(driver, url, given));
		}
		List<JdbcUrl> hosts = url.moveTo(given, DriverSettings.CONTROLLED).perHost();
		if (hosts.size() > 1) {
			return openPrimary(driver, hosts, given, deadline);
		}
		// The caller's deadline comes first, and has the better message.
		Properties own = DriverSettings.forHost(given, deadline.remaining().plusSeconds(2),
				given.getProperty(PGProperty.PG_HOST.getName(), "").contains(","));
		Connection connection = prepare(connect(driver, hosts.get(0), own));
		return (url.namesAContainer() && keep(connection)) ? open(deadline, capture) : connection;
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
	private Connection openPrimary(java.sql.Driver driver, List<JdbcUrl> hosts, Properties given, Deadline deadline)
			throws SQLException {
		long share = deadline.remaining().toSeconds() / (hosts.size() + 1);
		for (long seconds = Math.max(1, Math.min(FIRST_ROUND_SECONDS, share));; seconds *= 2) {
			Properties own = DriverSettings.forHost(given, Duration.ofSeconds(seconds), true);
			SQLException failure = null;
			boolean metSilence = false;
			int first = this.firstHost.get();
			for (int i = 0; i < hosts.size() && (i == 0 || isWanted(deadline)); i++) {
				int host = (first + i) % hosts.size();
				try {
					Connection connection = prepare(connect(driver, hosts.get(host), own));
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

	private static boolean isRefusal(SQLException failure) {
		return !SqlErrors.classify(failure.getSQLState(), SqlErrors.Phase.CONNECTING).isRetryable();
	}

	private static Connection connect(java.sql.Driver driver, JdbcUrl url, Properties properties) throws SQLException {
		Connection connection = driver.connect(url.text(), properties);
		if (connection == null) {
			throw notPostgres(url, null);
		}
		return connection;
	}

	private Connection prepare(Connection connection) throws SQLException {
		try {
			if (PostgresCallerConnection.of(connection) != null) {
				PoolRole.take(connection, this.pool.initSql(), this.schema);
				DriverSettings.reset(connection);
			}
			return connection;
		}
		catch (Throwable ex) {
			Connector.abandon(connection);
			throw ex;
		}
	}

	private static Properties parse(JdbcUrl url, Properties given) {
		Properties parsed = Driver.parseURL(url.text(), given);
		if (parsed == null) {
			throw new DatabaseSetupException("The PostgreSQL driver cannot parse fastbus's JDBC URL.",
					"Write it as jdbc:postgresql://host:port/database.", null);
		}
		return parsed;
	}

	// It may be one that wraps PostgreSQL's, for tracing or a cloud's authentication.
	private java.sql.Driver driverFor(JdbcUrl url) {
		if (url.isNative()) {
			return new Driver();
		}
		try {
			return DriverManager.getDriver(url.text());
		}
		catch (SQLException ex) {
			String name = this.pool.driverClassName();
			if (name == null) {
				throw notPostgres(url, ex);
			}
			return instantiate(name, url);
		}
	}

	private static java.sql.Driver instantiate(String driver, JdbcUrl url) {
		try {
			ClassLoader loader = Objects.requireNonNullElse(Thread.currentThread().getContextClassLoader(),
					DriverConnectionSource.class.getClassLoader());
			return Class.forName(driver, true, loader).asSubclass(java.sql.Driver.class).getConstructor().newInstance();
		}
		catch (ReflectiveOperationException ex) {
			throw notPostgres(url, ex);
		}
	}

	private static DatabaseSetupException notPostgres(JdbcUrl url, @Nullable Throwable cause) {
		return SqlErrors.notPostgres("a URL that starts with '" + url.scheme() + "', not 'jdbc:postgresql'", cause);
	}

}
