package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/**
 * One of fastbus's own connections, as its database's store uses it.
 */
public interface JdbcSession {

	/**
	 * Returns the connection itself, which must be left in autocommit mode.
	 * @return the connection
	 */
	Connection connection();

	/**
	 * Makes the cheapest round trip.
	 * @throws SQLException if the server does not answer
	 */
	void ping() throws SQLException;

	/**
	 * Runs a statement that only a server which can be used answers.
	 * @throws SQLException if it cannot, as when it is a replica
	 */
	void verify() throws SQLException;

	/**
	 * Tells, without asking the server, whether the driver has kept the connection.
	 * @return whether it is open
	 * @throws SQLException if it is not
	 */
	boolean isOpen() throws SQLException;

	/**
	 * Tells, without asking the server, whether no transaction is in progress.
	 * @return whether another call can use it
	 * @throws SQLException if it is closed
	 */
	boolean isIdle() throws SQLException;

	/**
	 * Tells whether a failure is the server's answer, rather than the driver's own.
	 * @param failure that of a statement
	 * @return whether every request has had its answer
	 */
	boolean isAnswer(SQLException failure);

}
