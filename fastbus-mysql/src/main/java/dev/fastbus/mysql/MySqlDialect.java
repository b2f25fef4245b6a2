package dev.fastbus.mysql;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.jdbc.Dialect;
import dev.fastbus.jdbc.Link;
import dev.fastbus.jdbc.Reaper;
import dev.fastbus.jdbc.SocketCapture;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;

/**
 * How connections to MySQL and MariaDB begin and fail.
 *
 * @param prefix what the names of the bus's tables and procedures begin with
 */
record MySqlDialect(String prefix) implements Dialect<Session> {

	// Whatever the application or the server has set for other work. Each call has its
	// own deadline, and the lock timeouts only end a wait that nobody is left to hear of.
	private static final String SETTINGS = "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', "
			+ "completion_type = 'NO_CHAIN', sql_safe_updates = 0, sql_big_selects = 1, sql_auto_is_null = 0, "
			+ "lock_wait_timeout = 30, innodb_lock_wait_timeout = 10, ";

	@Override
	public Properties captureSockets(String token) {
		Properties properties = new Properties();
		properties.setProperty(SocketCapture.TOKEN, token);
		return properties;
	}

	@Override
	public Session probe(Connection connection) throws SQLException {
		MySqlCallerConnection link = MySqlCallerConnection.of(connection);
		if (link == null) {
			throw Server.notMySql(connection.getMetaData().getDatabaseProductName(), null);
		}
		connection.setAutoCommit(true);
		connection.setReadOnly(false);
		Server server = Server.at(connection);
		server.requireSupported();
		server.requirePrimary();
		Sql sql;
		try (Statement statement = connection.createStatement()) {
			statement.setMaxRows(0);
			statement.execute(SETTINGS + (server.isMariaDb() ? "max_statement_time = 0" : "max_execution_time = 0"));
			statement.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE");
			try (ResultSet row = statement.executeQuery("SELECT DATABASE() IS NULL, @@max_allowed_packet")) {
				row.next();
				if (row.getBoolean(1)) {
					throw new DatabaseSetupException("fastbus's JDBC URL names no database.",
							"Write it as jdbc:mysql://host/database or jdbc:mariadb://host/database.", null);
				}
				sql = new Sql(connection, this.prefix, row.getLong(2));
			}
		}
		Session session = new Session(link, sql, Server.identity(sql));
		connection.setNetworkTimeout(Runnable::run, 0);
		return session;
	}

	@Override
	public LogException connectingFailed(Throwable failure) {
		return SqlErrors.connectingFailed(failure);
	}

	@Override
	public LogException statementFailed(SQLException failure, boolean sessionAlive) {
		return SqlErrors.translate(failure, sessionAlive);
	}

	@Override
	public SessionState stateAfter(SQLException failure) {
		return SqlErrors.isFromReplica(failure) ? SessionState.REPLICA : SessionState.SOUND;
	}

	// A procedure needs nothing from its client between its first lock and its commit,
	// and each does a bounded amount of work.
	@Override
	public Reaper<Session> reaper(Function<Deadline, Link<Session>> connect, Consumer<Link<Session>> discard) {
		return Reaper.none();
	}

}
