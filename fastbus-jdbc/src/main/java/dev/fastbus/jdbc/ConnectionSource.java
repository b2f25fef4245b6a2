package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;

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
	 * What a pool knows beyond the driver's settings.
	 *
	 * @param driverClassName the driver to use if none is registered for the URL
	 * @param initSql what it runs on each new connection, of which only the role counts
	 */
	record Pool(@Nullable String driverClassName, List<String> initSql) {

		public static final Pool NONE = new Pool(null, List.of());

	}

}
