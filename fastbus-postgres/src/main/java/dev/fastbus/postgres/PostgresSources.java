package dev.fastbus.postgres;

import java.util.Properties;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.jdbc.BorrowingConnectionSource;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.ConnectionSource.Pool;

/**
 * The sources of connections to PostgreSQL.
 */
public final class PostgresSources {

	private PostgresSources() {
	}

	/**
	 * Opens connections with the driver.
	 * @param url gives the JDBC URL
	 * @param properties gives the driver's properties, credentials included; both are
	 * asked for each connection, so that they can change
	 * @return the source
	 */
	public static ConnectionSource driver(Supplier<String> url, Supplier<Properties> properties) {
		return driver(url, properties, Pool.NONE, PostgresSettings.DEFAULTS.schema());
	}

	/**
	 * Opens connections with the driver, as a pool would.
	 * @param url gives the JDBC URL
	 * @param properties gives the driver's properties
	 * @param pool the pool's other settings
	 * @param schema the log's schema, whose owner decides whether the pool's role is used
	 * @return the source
	 */
	public static ConnectionSource driver(Supplier<String> url, Supplier<Properties> properties, Pool pool,
			Schema schema) {
		return new DriverConnectionSource(url, properties, pool, schema);
	}

	public static ConnectionSource of(DataSource dataSource) {
		return new BorrowingConnectionSource(dataSource, DriverSettings::reset);
	}

}
