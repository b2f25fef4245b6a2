package dev.fastbus.postgres;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;

import javax.sql.DataSource;

import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.Connector;
import dev.fastbus.support.Deadline;

/**
 * Takes connections from a data source whose settings can't be copied.
 */
final class BorrowingConnectionSource implements ConnectionSource {

	private final DataSource dataSource;

	BorrowingConnectionSource(DataSource dataSource) {
		this.dataSource = dataSource;
	}

	@Override
	public Connection open(Deadline deadline, Properties capture) throws SQLException {
		Connection connection = this.dataSource.getConnection();
		try {
			return DriverSettings.reset(connection) ? neverReused(connection) : connection;
		}
		catch (Throwable ex) {
			Connector.abandon(connection);
			throw ex;
		}
	}

	// The application must not get a connection that has lost its settings, and putting
	// them back would make closing wait for the server.
	private static Connection neverReused(Connection connection) {
		return (Connection) Proxy.newProxyInstance(BorrowingConnectionSource.class.getClassLoader(),
				new Class<?>[] { Connection.class }, (proxy, method, arguments) -> {
					if (method.getName().equals("close")) {
						Connector.abandon(connection);
						return null;
					}
					try {
						return method.invoke(connection, arguments);
					}
					catch (InvocationTargetException ex) {
						throw ex.getTargetException();
					}
				});
	}

}
