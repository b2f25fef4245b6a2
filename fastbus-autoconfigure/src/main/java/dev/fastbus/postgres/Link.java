package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.log.Deadline;
import dev.fastbus.log.Threads;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * One open connection. One thread uses it at a time, and any thread may cut it.
 */
final class Link {

	private final Connection connection;

	private final @Nullable TappedSocket socket;

	private final Session session;

	private final boolean behindPooler;

	private final AtomicReference<@Nullable Call> call = new AtomicReference<>();

	private final AtomicReference<@Nullable Cut> cut = new AtomicReference<>();

	private long lastUsed = System.nanoTime();

	private Link(Connection connection, @Nullable TappedSocket socket, Session session, boolean behindPooler) {
		this.connection = connection;
		this.socket = socket;
		this.session = session;
		this.behindPooler = behindPooler;
	}

	/** Finds out what is at the other end of a new connection. */
	static Link probe(Connection connection, @Nullable TappedSocket socket, Schema schema) throws SQLException {
		if (!connection.isWrapperFor(PGConnection.class)) {
			throw DatabaseSetupException.notPostgres(connection.getMetaData().getDatabaseProductName(), null);
		}
		PGConnection driver = connection.unwrap(PGConnection.class);
		connection.setAutoCommit(true);
		try (Statement statement = connection.createStatement();
				ResultSet row = statement.executeQuery("SELECT pg_catalog.pg_backend_pid(), "
						+ "pg_catalog.current_setting('transaction_isolation') = 'read committed'")) {
			row.next();
			// A pooler makes up the process id that it announces.
			boolean behindPooler = row.getInt(1) != driver.getBackendPID();
			if (behindPooler) {
				driver.setPrepareThreshold(0);
			}
			else if (driver.getPrepareThreshold() > 1) {
				// Only a prepared statement gets its results in binary.
				driver.setPrepareThreshold(1);
			}
			return new Link(connection, socket, new Session(connection, schema, row.getBoolean(2)), behindPooler);
		}
	}

	/** Runs work that {@link #cutIfOverdue()} can end. */
	<T extends @Nullable Object> T run(Deadline deadline, Work<T> work) throws SQLException {
		Call current = new Call(Thread.currentThread(), deadline);
		this.call.set(current);
		try {
			return work.run(this.session);
		}
		finally {
			if (!this.call.compareAndSet(current, null)) {
				// The watchdog has claimed the call, and must not hit the next one
				// instead.
				cut(current.reasonToEnd());
			}
			this.lastUsed = System.nanoTime();
		}
	}

	void cutIfOverdue() {
		Call current = this.call.get();
		if (current != null && (current.deadline().hasPassed() || current.thread().isInterrupted())
				&& this.call.compareAndSet(current, null)) {
			cut(current.reasonToEnd());
		}
	}

	/** Ends the connection without waiting for anything. */
	void cut(Cut reason) {
		if (!this.cut.compareAndSet(null, reason)) {
			return;
		}
		if (this.socket != null) {
			this.socket.cut();
		}
		else {
			// Over TLS this waits for a blocked write.
			Threads.create("abort", this::abort).start();
		}
	}

	@Nullable Cut cutReason() {
		return this.cut.get();
	}

	boolean isAlive() {
		try {
			return this.cut.get() == null && !this.connection.unwrap(BaseConnection.class).isClosed();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	boolean isReusable() {
		try {
			return isAlive() && this.connection.getAutoCommit()
					&& this.connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.IDLE;
		}
		catch (SQLException ex) {
			return false;
		}
	}

	boolean hasIdledFor(Duration time) {
		return System.nanoTime() - this.lastUsed > time.toNanos();
	}

	boolean isBehindPooler() {
		return this.behindPooler;
	}

	boolean isTappable() {
		return this.socket != null;
	}

	/** Asks to be told of arriving bytes, which works only if the socket was captured. */
	void tap(Runnable tap) {
		if (this.socket != null) {
			this.socket.tap(tap);
		}
	}

	/** Closes a link that no call is using. */
	void close() {
		if (!isReusable()) {
			// If it came from a pool, it must not be handed out again.
			abort();
		}
		try {
			this.connection.close();
		}
		catch (SQLException ignored) {
			// Nothing depends on it any more.
		}
	}

	private void abort() {
		try {
			this.connection.abort(Runnable::run);
		}
		catch (SQLException ignored) {
			// It is closed already.
		}
	}

	/** Why a link was cut. */
	enum Cut {

		TIMED_OUT, INTERRUPTED, UNWANTED

	}

	private record Call(Thread thread, Deadline deadline) {

		Cut reasonToEnd() {
			return this.deadline.hasPassed() ? Cut.TIMED_OUT : Cut.INTERRUPTED;
		}

	}

}
