package dev.fastbus.testbed;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;

import javax.sql.DataSource;

import org.postgresql.ds.PGSimpleDataSource;

/**
 * One database of a {@link PostgresServer}. Each SQL helper uses a new superuser
 * connection, and wraps a failure in an {@link IllegalStateException}.
 */
public final class TestDatabase implements AutoCloseable {

	private final PostgresServer server;

	private final String name;

	private final List<String> roles = new CopyOnWriteArrayList<>();

	TestDatabase(PostgresServer server, String name) {
		this.server = server;
		this.name = name;
	}

	static String uniqueName(String prefix) {
		return prefix + "_" + Long.toHexString(ThreadLocalRandom.current().nextLong());
	}

	public String name() {
		return this.name;
	}

	public String url() {
		return url(this.server.port());
	}

	/**
	 * Returns the URL of this database through another port, such as a proxy's. It has no
	 * query part.
	 */
	public String url(int port) {
		return "jdbc:postgresql://" + Loopback.HOST + ":" + port + "/" + this.name;
	}

	/** Returns the superuser, whose password isn't checked. See {@link #createRole}. */
	public String username() {
		return PostgresServer.SUPERUSER;
	}

	public String password() {
		return "postgres";
	}

	/** Returns an unpooled data source with the driver's defaults. */
	public DataSource dataSource() {
		return dataSource(this.server.port());
	}

	/** Returns an unpooled data source that connects through another port. */
	public DataSource dataSource(int port) {
		return newDataSource(port);
	}

	/** Opens a connection whose reads time out after a minute. */
	public Connection connect() throws SQLException {
		PGSimpleDataSource dataSource = newDataSource(this.server.port());
		dataSource.setSocketTimeout((int) Waits.LIMIT.toSeconds());
		return dataSource.getConnection();
	}

	/**
	 * Creates an unprivileged role whose password is checked, and returns its unique
	 * name.
	 */
	public String createRole(String password) {
		String role = uniqueName("role");
		execute("CREATE ROLE " + role + " LOGIN PASSWORD '" + password.replace("'", "''") + "'");
		this.roles.add(role);
		return role;
	}

	/** Returns this database as a standby holds it. */
	public TestDatabase on(PostgresServer standby) {
		return new TestDatabase(standby, this.name);
	}

	public void execute(String sql) {
		try (Connection connection = connect(); Statement statement = connection.createStatement()) {
			statement.execute(sql);
		}
		catch (SQLException ex) {
			throw failed(sql, ex);
		}
	}

	/** Returns the value of a query that yields exactly one number. */
	public long queryLong(String sql) {
		List<String> values = queryStrings(sql);
		if (values.size() != 1 || values.get(0) == null) {
			throw new IllegalStateException("Expected one number but got " + values + " from: " + sql);
		}
		return Long.parseLong(values.get(0));
	}

	/** Returns the first column of every row. */
	public List<String> queryStrings(String sql) {
		try (Connection connection = connect();
				Statement statement = connection.createStatement();
				ResultSet rows = statement.executeQuery(sql)) {
			List<String> values = new ArrayList<>();
			while (rows.next()) {
				values.add(rows.getString(1));
			}
			return values;
		}
		catch (SQLException ex) {
			throw failed(sql, ex);
		}
	}

	/**
	 * Drops the database and its roles, ending any sessions. Does nothing if the server
	 * is down.
	 */
	@Override
	public void close() {
		if (this.server.isRunning()) {
			TestDatabase maintenance = this.server.maintenanceDatabase();
			maintenance.execute("DROP DATABASE IF EXISTS " + this.name + " WITH (FORCE)");
			this.roles.forEach((role) -> maintenance.execute("DROP ROLE IF EXISTS " + role));
		}
	}

	private PGSimpleDataSource newDataSource(int port) {
		PGSimpleDataSource dataSource = new PGSimpleDataSource();
		dataSource.setUrl(url(port));
		dataSource.setUser(username());
		dataSource.setPassword(password());
		return dataSource;
	}

	private static IllegalStateException failed(String sql, SQLException cause) {
		return new IllegalStateException(cause.getSQLState() + " " + cause.getMessage() + " from: " + sql, cause);
	}

}
