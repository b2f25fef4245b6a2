package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Pattern;

import dev.fastbus.jdbc.Connector;
import dev.fastbus.jdbc.DriverSource;
import dev.fastbus.jdbc.JdbcUrl;
import dev.fastbus.jdbc.SocketCapture;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens connections with MariaDB's or MySQL's driver, or one that wraps them. The
 * drivers' own failover is left out: it would settle for a replica, and repeat statements
 * on a session that has lost its settings.
 */
final class DriverConnectionSource extends DriverSource {

	private static final Logger logger = LoggerFactory.getLogger(DriverConnectionSource.class);

	private static final Pattern FAILOVER_MODE = Pattern
		.compile("(?i)(?<=:mysql|:mariadb):(?:sequential|replication|failover|load-?balance(?:-read)?)(?=://)");

	/** What the application sets for its own queries. These get the driver's defaults. */
	private static final Set<String> DROPPED = ignoringCase("autocommit", "autoReconnect", "autoReconnectForPools",
			"connectTimeout", "defaultFetchSize", "dumpQueriesOnException", "logSlowQueries", "maxAllowedPacket",
			"maxRows", "pool", "profileSQL", "socketTimeout", "tcpNoDelay", "transactionReplay", "useCursorFetch");

	/**
	 * These are on unless the application says otherwise. As text, a batch has to be
	 * escaped and parsed, which takes three times as long. Preparing happens once, and
	 * not every proxy can pipeline it.
	 */
	private static final Set<String> PREFERRED = ignoringCase("useServerPrepStmts", "cachePrepStmts",
			"disablePipeline");

	/** Each of these chooses the socket. */
	private static final Set<String> TRANSPORTS = ignoringCase("socketFactory", "localSocket", "pipe",
			"socksProxyHost");

	DriverConnectionSource(Supplier<String> url, Supplier<Properties> properties, Pool pool) {
		super(url, properties, pool);
	}

	private static Set<String> ignoringCase(String... names) {
		Set<String> set = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
		set.addAll(List.of(names));
		return set;
	}

	@Override
	protected Connection open(JdbcUrl given, Properties properties, Deadline deadline, Properties capture)
			throws SQLException {
		Driver driver = findDriver(given);
		JdbcUrl url = new JdbcUrl(FAILOVER_MODE.matcher(given.text()).replaceFirst("")).moveTo(properties, DROPPED)
			.moveTo(properties, PREFERRED)
			.moveTo(properties, TRANSPORTS);
		properties.keySet().removeIf((name) -> DROPPED.contains(name.toString()));
		Set<String> named = ignoringCase(properties.stringPropertyNames().toArray(String[]::new));
		PREFERRED.stream()
			.filter((name) -> !named.contains(name))
			.forEach((name) -> properties.setProperty(name, "true"));
		Class<?> factory = socketFactory(driver);
		if (factory != null && named.stream().noneMatch(TRANSPORTS::contains)) {
			properties.putAll(capture);
			properties.setProperty("socketFactory", factory.getName());
		}
		List<JdbcUrl> hosts = url.perHost();
		if (hosts.size() > 1) {
			return openPrimary(hosts, deadline, (host, limit) -> open(driver, host, properties, limit, true));
		}
		// The caller's deadline comes first, and has the better message.
		return open(driver, url, properties, deadline.remaining().plusSeconds(2), false);
	}

	// A wrapping driver may open further sockets with the same properties, and gets none.
	private static @Nullable Class<?> socketFactory(Driver driver) {
		Class<?> type = driver.getClass();
		if (!SocketCapture.isVisible(DriverConnectionSource.class, type)) {
			return null;
		}
		return switch (type.getName()) {
			case "org.mariadb.jdbc.Driver" -> MariaDbSocketFactory.class;
			case "com.mysql.cj.jdbc.Driver" -> ConnectorJSocketFactory.class;
			default -> null;
		};
	}

	private Connection open(Driver driver, JdbcUrl host, Properties given, Duration limit, boolean oneOfMany)
			throws SQLException {
		Properties own = new Properties();
		own.putAll(given);
		String millis = Long.toString(Math.min(limit.toMillis(), Integer.MAX_VALUE));
		own.setProperty("connectTimeout", millis);
		own.setProperty("socketTimeout", millis);
		Connection connection = connect(driver, host, own);
		try {
			runInitSql(connection);
			if (oneOfMany) {
				Server.at(connection).requirePrimary();
			}
			return connection;
		}
		catch (Throwable ex) {
			Connector.abandon(connection);
			throw ex;
		}
	}

	// It may choose the role or the database. The dialect then undoes what would do harm.
	private void runInitSql(Connection connection) throws SQLException {
		for (String sql : initSql()) {
			try (Statement statement = connection.createStatement()) {
				statement.execute(sql);
			}
			catch (SQLException ex) {
				if (SqlErrors.classify(ex).isRetryable()) {
					throw ex;
				}
				// It may be written for another database.
				logger.debug("The pool's initial SQL failed ({}), so fastbus does without", ex.getSQLState());
			}
		}
	}

	@Override
	protected boolean isRefusal(SQLException failure) {
		return SqlErrors.isRefusal(failure);
	}

	@Override
	protected DatabaseSetupException noDriver(JdbcUrl url, @Nullable Throwable cause) {
		String scheme = url.scheme();
		String artifact = switch (scheme) {
			case "jdbc:mysql" -> "com.mysql:mysql-connector-j";
			case "jdbc:mariadb" -> "org.mariadb.jdbc:mariadb-java-client";
			default -> null;
		};
		return (artifact != null)
				? new DatabaseSetupException("No JDBC driver takes fastbus's URL, which starts with '" + scheme + "'.",
						"Add the dependency " + artifact + ", since fastbus brings no driver for this database.", cause)
				: Server.notMySql("a URL that starts with '" + scheme + "'", cause);
	}

}
