package dev.fastbus.testbed;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/**
 * One database of a {@link MySqlServer}. Each SQL helper uses a new connection of
 * {@code root}, and wraps a failure in an {@link IllegalStateException}.
 *
 * @param server its server
 * @param name its name
 */
public record MySqlTestDatabase(MySqlServer server, String name) {

	/** Returns the URL for MariaDB's driver. It has no query part. */
	public String url() {
		return url("mariadb", this.server.port());
	}

	/**
	 * Returns a URL with no query part.
	 * @param driver {@code mariadb} or {@code mysql}
	 * @param port the server's port, or a proxy's
	 */
	public String url(String driver, int port) {
		return "jdbc:" + driver + "://" + Loopback.HOST + ":" + port + "/" + this.name;
	}

	public String username() {
		return "root";
	}

	/** Opens a connection whose reads time out after a minute. */
	public Connection connect() throws SQLException {
		return DriverManager.getConnection(url() + "?socketTimeout=" + Waits.LIMIT.toMillis(), username(), "");
	}

	/**
	 * Creates a user with no password and some privileges on this database, and returns
	 * its name.
	 */
	public String createUser(String privileges) {
		String user = TestDatabase.uniqueName("user");
		execute("CREATE USER " + user, "GRANT " + privileges + " ON " + this.name + ".* TO " + user);
		return user;
	}

	/** Runs statements on one connection. */
	public void execute(String... statements) {
		String current = "";
		try (Connection connection = connect(); Statement statement = connection.createStatement()) {
			for (String sql : statements) {
				current = sql;
				statement.execute(sql);
			}
		}
		catch (SQLException ex) {
			throw failed(current, ex);
		}
	}

	/** Returns the value of a query that yields one number. */
	public long queryLong(String sql) {
		return Long.parseLong(queryStrings(sql).get(0));
	}

	/** Returns the first column of every row. */
	public List<String> queryStrings(String sql) {
		return query(sql, (row) -> row.getString(1));
	}

	public <T> List<T> query(String sql, RowReader<T> reader) {
		try (Connection connection = connect(); Statement statement = connection.createStatement()) {
			statement.setFetchSize(1000);
			List<T> values = new ArrayList<>();
			try (ResultSet rows = statement.executeQuery(sql)) {
				while (rows.next()) {
					values.add(reader.read(rows));
				}
			}
			return values;
		}
		catch (SQLException ex) {
			throw failed(sql, ex);
		}
	}

	private static IllegalStateException failed(String sql, SQLException cause) {
		return new IllegalStateException(cause.getSQLState() + " " + cause.getMessage() + " from: " + sql, cause);
	}

	/**
	 * Makes a value from the current row.
	 *
	 * @param <T> the value
	 */
	public interface RowReader<T> {

		T read(ResultSet row) throws SQLException;

	}

}
