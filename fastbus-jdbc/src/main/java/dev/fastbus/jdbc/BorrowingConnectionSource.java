package dev.fastbus.jdbc;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Properties;

import javax.sql.DataSource;

import dev.fastbus.support.Deadline;

/**
 * Takes connections from a data source whose settings can't be copied.
 */
public final class BorrowingConnectionSource implements ConnectionSource {

	private final DataSource dataSource;

	private final Work<Connection, Boolean> reset;

	/**
	 * Creates a source.
	 * @param dataSource where connections come from
	 * @param reset readies one, and says whether that changed it in a way that a pool
	 * won't undo
	 */
	public BorrowingConnectionSource(DataSource dataSource, Work<Connection, Boolean> reset) {
		this.dataSource = dataSource;
		this.reset = reset;
	}

	@Override
	public Connection open(Deadline deadline, Properties capture) throws SQLException {
		Connection connection = this.dataSource.getConnection();
		try {
			// The application must not get a connection that has lost its settings, and
			// putting them back would make closing wait for the server.
			return this.reset.run(connection) ? withClose(connection, () -> Connector.abandon(connection)) : connection;
		}
		catch (Throwable ex) {
			Connector.abandon(connection);
			throw ex;
		}
	}

	/** Returns a view of a connection on which closing does something else. */
	static Connection withClose(Connection connection, Runnable close) {
		return (Connection) Proxy.newProxyInstance(BorrowingConnectionSource.class.getClassLoader(),
				new Class<?>[] { Connection.class }, (proxy, method, arguments) -> {
					if (method.getName().equals("close")) {
						close.run();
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
