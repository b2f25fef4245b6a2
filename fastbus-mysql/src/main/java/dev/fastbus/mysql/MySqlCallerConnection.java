package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

import com.mysql.cj.jdbc.JdbcConnection;
import dev.fastbus.jdbc.CallerConnection;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.util.constants.ServerStatus;

/**
 * What either driver knows of a connection to MySQL or MariaDB.
 */
public final class MySqlCallerConnection implements CallerConnection {

	private static final boolean MARIADB_DRIVER = isPresent("org.mariadb.jdbc.Connection");

	private static final boolean MYSQL_DRIVER = isPresent("com.mysql.cj.jdbc.JdbcConnection");

	private final Connection connection;

	// Kept, because a pool's wrapper stops answering once its connection has broken.
	private final DriverState driver;

	private final long sessionId;

	private @Nullable Long commitsBefore;

	private MySqlCallerConnection(Connection connection, DriverState driver) {
		this.connection = connection;
		this.driver = driver;
		this.sessionId = driver.sessionId();
	}

	/**
	 * Looks inside a connection.
	 * @param connection any connection
	 * @return {@code null} unless it is an open one of either driver
	 */
	public static @Nullable MySqlCallerConnection of(Connection connection) {
		try {
			DriverState driver = MARIADB_DRIVER ? MariaDb.of(connection) : null;
			if (driver == null && MYSQL_DRIVER) {
				driver = ConnectorJ.of(connection);
			}
			return (driver != null && !driver.isClosed()) ? new MySqlCallerConnection(connection, driver) : null;
		}
		catch (SQLException ex) {
			return null;
		}
	}

	static boolean isConnectorJ(Connection connection) throws SQLException {
		return MYSQL_DRIVER && ConnectorJ.of(connection) != null;
	}

	private static boolean isPresent(String name) {
		try {
			Class.forName(name, false, MySqlCallerConnection.class.getClassLoader());
			return true;
		}
		catch (ClassNotFoundException ex) {
			return false;
		}
	}

	@Override
	public Connection connection() {
		return this.connection;
	}

	// A driver that fails over by itself stays open, on another session.
	@Override
	public boolean isAlive() {
		try {
			return !this.driver.isClosed() && this.driver.sessionId() == this.sessionId;
		}
		catch (SQLException | RuntimeException ex) {
			return false;
		}
	}

	// A failed statement undoes only itself.
	@Override
	public boolean isAborted() {
		return false;
	}

	/**
	 * Notes the session's number of commits, which is all that the server can later tell
	 * of how this transaction ended.
	 */
	void watchForCommit() throws SQLException {
		this.commitsBefore = commits();
	}

	// A manager can throw after a commit that held, as JPA's does if a listener throws.
	@Override
	public boolean hasHeardTheEnd() {
		try {
			return isAlive() && !this.driver.isInTransaction()
					&& (this.commitsBefore == null || this.commitsBefore == commits());
		}
		catch (SQLException ex) {
			return false;
		}
	}

	private long commits() throws SQLException {
		try (Statement statement = this.connection.createStatement();
				ResultSet rows = statement.executeQuery("SHOW SESSION STATUS LIKE 'Com_commit'")) {
			rows.next();
			return rows.getLong(2);
		}
	}

	// The server doesn't say when semi-synchronous replication has given up.
	@Override
	public boolean hasSkippedReplication() {
		return false;
	}

	private interface DriverState {

		boolean isClosed() throws SQLException;

		long sessionId();

		boolean isInTransaction();

	}

	private record MariaDb(org.mariadb.jdbc.Connection driver) implements DriverState {

		static @Nullable DriverState of(Connection connection) throws SQLException {
			return connection.isWrapperFor(org.mariadb.jdbc.Connection.class)
					? new MariaDb(connection.unwrap(org.mariadb.jdbc.Connection.class)) : null;
		}

		@Override
		public boolean isClosed() {
			return this.driver.isClosed();
		}

		@Override
		public long sessionId() {
			return this.driver.getThreadId();
		}

		@Override
		public boolean isInTransaction() {
			return (this.driver.getContext().getServerStatus() & ServerStatus.IN_TRANSACTION) != 0;
		}

	}

	private record ConnectorJ(JdbcConnection driver) implements DriverState {

		static @Nullable DriverState of(Connection connection) throws SQLException {
			return connection.isWrapperFor(JdbcConnection.class)
					? new ConnectorJ(connection.unwrap(JdbcConnection.class)) : null;
		}

		@Override
		public boolean isClosed() throws SQLException {
			return this.driver.isClosed();
		}

		@Override
		public long sessionId() {
			return this.driver.getId();
		}

		@Override
		public boolean isInTransaction() {
			return this.driver.getSession().getServerSession().inTransactionOnServer();
		}

	}

}
