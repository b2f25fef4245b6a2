package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.log.Deadline;

/**
 * Where connections come from.
 */
@FunctionalInterface
public interface ConnectionSource {

	/**
	 * Opens a connection.
	 * @param deadline when the caller stops waiting
	 * @param capture driver properties that let fastbus hold the connection's socket, for
	 * a source that can pass them on
	 * @return the connection
	 * @throws SQLException if that fails
	 */
	Connection open(Deadline deadline, Properties capture) throws SQLException;

	/**
	 * Opens connections with the driver.
	 * @param url gives the JDBC URL
	 * @param properties gives the driver's properties, credentials included; both are
	 * asked for each connection, so that they can change
	 * @return the source
	 */
	static ConnectionSource driver(Supplier<String> url, Supplier<Properties> properties) {
		return new DriverConnectionSource(url, properties);
	}

	static ConnectionSource of(DataSource dataSource) {
		return (deadline, capture) -> dataSource.getConnection();
	}

}
