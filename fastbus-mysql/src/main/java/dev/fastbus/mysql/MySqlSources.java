package dev.fastbus.mysql;

import java.util.Properties;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.jdbc.BorrowingConnectionSource;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.ConnectionSource.Pool;

/**
 * The sources of connections to MySQL and MariaDB.
 */
public final class MySqlSources {

	private MySqlSources() {
	}

	/**
	 * Opens connections with the driver, as a pool would.
	 * @param url gives the JDBC URL
	 * @param properties gives the driver's properties, credentials included; both are
	 * asked for each connection, so that they can change
	 * @param pool the pool's other settings
	 * @return the source
	 */
	public static ConnectionSource driver(Supplier<String> url, Supplier<Properties> properties, Pool pool) {
		return new DriverConnectionSource(url, properties, pool);
	}

	public static ConnectionSource of(DataSource dataSource) {
		// Every session gets settings of fastbus's own.
		return new BorrowingConnectionSource(dataSource, (connection) -> true);
	}

}
