package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import java.util.function.Supplier;

import dev.fastbus.jdbc.Connector;
import dev.fastbus.jdbc.DriverSource;
import dev.fastbus.jdbc.JdbcUrl;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/**
 * Opens connections with PostgreSQL's driver, or one that wraps it.
 */
final class DriverConnectionSource extends DriverSource {

	private final Schema schema;

	DriverConnectionSource(Supplier<String> url, Supplier<Properties> properties, Pool pool, Schema schema) {
		super(url, properties, pool);
		this.schema = schema;
	}

	@Override
	protected Connection open(JdbcUrl url, Properties given, Deadline deadline, Properties capture)
			throws SQLException {
		boolean isNative = url.text().startsWith("jdbc:postgresql:");
		java.sql.Driver driver = isNative ? new Driver() : findDriver(url);
		// A wrapping driver may open further sockets with the same properties.
		if (isNative && !PGProperty.SOCKET_FACTORY.isPresent(parse(url, given))) {
			given.putAll(capture);
		}
		if (!url.text().contains("postg")) {
			return prepare(connect(driver, url, given));
		}
		List<JdbcUrl> hosts = url.moveTo(given, DriverSettings.CONTROLLED).perHost();
		if (hosts.size() > 1) {
			return openPrimary(hosts, deadline,
					(host, limit) -> prepare(connect(driver, host, DriverSettings.forHost(given, limit, true))));
		}
		// The caller's deadline comes first, and has the better message.
		Properties own = DriverSettings.forHost(given, deadline.remaining().plusSeconds(2),
				given.getProperty(PGProperty.PG_HOST.getName(), "").contains(","));
		return prepare(connect(driver, hosts.get(0), own));
	}

	@Override
	protected boolean isRefusal(SQLException failure) {
		return !SqlErrors.classify(failure.getSQLState(), SqlErrors.Phase.CONNECTING).isRetryable();
	}

	private Connection prepare(Connection connection) throws SQLException {
		try {
			if (PostgresCallerConnection.of(connection) != null) {
				PoolRole.take(connection, initSql(), this.schema);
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

	@Override
	protected DatabaseSetupException noDriver(JdbcUrl url, @Nullable Throwable cause) {
		return SqlErrors.notPostgres("a URL that starts with '" + url.scheme() + "', not 'jdbc:postgresql'", cause);
	}

}
