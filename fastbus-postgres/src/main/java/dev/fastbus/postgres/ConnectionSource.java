package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import java.util.function.Supplier;

import javax.sql.DataSource;

import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Where connections come from.
 */
@FunctionalInterface
public interface ConnectionSource extends AutoCloseable {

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
	 * Says where connections go, without opening one.
	 * @return the JDBC URL, or {@code null} if the source doesn't show it
	 */
	default @Nullable String url() {
		return null;
	}

	/**
	 * Releases what the source holds for itself. Connections that it gave out stay open.
	 */
	@Override
	default void close() {
	}

	/**
	 * Opens connections with the driver.
	 * @param url gives the JDBC URL
	 * @param properties gives the driver's properties, credentials included; both are
	 * asked for each connection, so that they can change
	 * @return the source
	 */
	static ConnectionSource driver(Supplier<String> url, Supplier<Properties> properties) {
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
	static ConnectionSource driver(Supplier<String> url, Supplier<Properties> properties, Pool pool, Schema schema) {
		return new DriverConnectionSource(url, properties, pool, schema);
	}

	static ConnectionSource of(DataSource dataSource) {
		return new BorrowingConnectionSource(dataSource);
	}

	/**
	 * What a pool knows beyond the driver's settings.
	 *
	 * @param driverClassName the driver to use if none is registered for the URL
	 * @param initSql what it runs on each new connection, of which only the role counts
	 */
	record Pool(@Nullable String driverClassName, List<String> initSql) {

		public static final Pool NONE = new Pool(null, List.of());

	}

}
