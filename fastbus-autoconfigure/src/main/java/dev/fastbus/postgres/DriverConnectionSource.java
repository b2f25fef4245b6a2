package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Properties;
import java.util.function.Supplier;

import dev.fastbus.log.Deadline;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/**
 * Opens connections with the application's settings, but outside its pool.
 */
final class DriverConnectionSource implements ConnectionSource {

	private final Supplier<String> url;

	private final Supplier<Properties> properties;

	DriverConnectionSource(Supplier<String> url, Supplier<Properties> properties) {
		this.url = url;
		this.properties = properties;
	}

	@Override
	public Connection open(Deadline deadline, Properties capture) throws SQLException {
		String url = this.url.get();
		Properties properties = new Properties();
		this.properties.get().forEach((name, value) -> properties.setProperty(name.toString(), value.toString()));
		if (!url.startsWith("jdbc:postgresql:")) {
			return openWithOtherDriver(url, properties);
		}
		Properties given = Driver.parseURL(url, properties);
		if (given == null) {
			throw new DatabaseSetupException("The PostgreSQL driver cannot parse fastbus's JDBC URL.",
					"Write it as jdbc:postgresql://host:port/database.", null);
		}
		PGProperty.APPLICATION_NAME.set(properties, "fastbus");
		if (!PGProperty.SOCKET_FACTORY.isPresent(given)) {
			properties.putAll(capture);
		}
		int hosts = given.getProperty(PGProperty.PG_HOST.getName(), "").split(",", -1).length;
		if (hosts > 1) {
			properties.putIfAbsent(PGProperty.TARGET_SERVER_TYPE.getName(), "primary");
		}
		// A host that is silent must leave time to try the others.
		long seconds = deadline.remaining().toSeconds();
		String perHost = Long.toString(Math.min(60, (hosts > 1) ? Math.max(1, seconds / (hosts + 1)) : seconds + 2));
		properties.putIfAbsent(PGProperty.CONNECT_TIMEOUT.getName(), perHost);
		properties.setProperty(PGProperty.SOCKET_TIMEOUT.getName(), perHost);
		properties.setProperty(PGProperty.LOGIN_TIMEOUT.getName(), "0");
		properties.putIfAbsent(PGProperty.TCP_KEEP_ALIVE.getName(), "true");
		Connection connection = new Driver().connect(url, properties);
		if (connection == null) {
			throw new SQLException("The PostgreSQL driver declined the URL");
		}
		// From here on each call has its own deadline.
		connection.setNetworkTimeout(Runnable::run, 0);
		return connection;
	}

	// It may be one that wraps PostgreSQL's, for tracing or a cloud's authentication.
	private static Connection openWithOtherDriver(String url, Properties properties) throws SQLException {
		java.sql.Driver driver;
		try {
			driver = DriverManager.getDriver(url);
		}
		catch (SQLException ex) {
			// The rest of a URL can hold a password.
			throw DatabaseSetupException.notPostgres("a URL that starts with '"
					+ url.replaceFirst("(?s)^((?:jdbc:)?[\\w-]*).*", "$1") + "', not 'jdbc:postgresql'", ex);
		}
		return driver.connect(url, properties);
	}

}
