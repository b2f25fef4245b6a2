package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.FastbusException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import org.jspecify.annotations.Nullable;

/**
 * One open connection. One thread uses it at a time, and any thread may cut it.
 *
 * @param <S> its session
 */
public final class Link<S extends JdbcSession> {

	private final Connection connection;

	private final @Nullable TappedSocket socket;

	private final S session;

	private final AtomicReference<@Nullable Call> call = new AtomicReference<>();

	private final AtomicReference<@Nullable Cut> cut = new AtomicReference<>();

	private volatile boolean severed;

	private volatile boolean shared;

	private boolean trusted = true;

	private volatile long lastUsed = System.nanoTime();

	Link(S session, @Nullable TappedSocket socket) {
		this.connection = session.connection();
		this.socket = socket;
		this.session = session;
	}

	/**
	 * Runs work that {@link #cutIfOverdue()} can end. Only a result or the server's own
	 * refusal leaves the link reusable. Anything else may have struck between a request
	 * and its answer, which the next call would take for its own.
	 */
	public <T extends @Nullable Object> T run(Deadline deadline, Work<S, T> work) throws SQLException {
		Call current = new Call(Thread.currentThread(), System.nanoTime(), deadline);
		this.call.set(current);
		// Cleared first, since a full heap can break a catch block too.
		this.trusted = false;
		try {
			T result = work.run(this.session);
			this.trusted = true;
			return result;
		}
		catch (SQLException ex) {
			this.trusted = this.session.isAnswer(ex);
			throw ex;
		}
		catch (FastbusException ex) {
			throw ex;
		}
		catch (Throwable ex) {
			throw new SQLException("the call broke off with " + ex.getClass().getName(), ex);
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
		else if (this.cut.get() != null && !this.severed) {
			sever();
		}
	}

	/** Ends the connection without waiting for anything. */
	public void cut(Cut reason) {
		if (this.cut.compareAndSet(null, reason)) {
			sever();
		}
	}

	private void sever() {
		try {
			if (this.socket != null) {
				this.socket.cut();
			}
			else {
				// Over TLS this waits for a blocked write.
				Threads.create("abort", () -> abort(this.connection)).start();
			}
			this.severed = true;
		}
		catch (OutOfMemoryError ignored) {
			// The watchdog tries again.
		}
	}

	/** Marks a link as a pool's, whose calls are all meant to be short. */
	Link<S> share() {
		this.shared = true;
		return this;
	}

	/** Tells whether a call that was meant to be short has been running for some time. */
	boolean isSlowerThan(Duration time) {
		Call current = this.call.get();
		return this.shared && current != null && System.nanoTime() - current.start() > time.toNanos();
	}

	public S session() {
		return this.session;
	}

	@Nullable Cut cutReason() {
		return this.cut.get();
	}

	public boolean isAlive() {
		try {
			return this.cut.get() == null && this.session.isOpen();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	public boolean isReusable() {
		try {
			return this.trusted && isAlive() && this.connection.getAutoCommit() && this.session.isIdle();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	boolean hasIdledFor(Duration time) {
		return System.nanoTime() - this.lastUsed > time.toNanos();
	}

	public boolean isTappable() {
		return this.socket != null;
	}

	/** Asks to be told of arriving bytes, which works only if the socket was captured. */
	public void tap(Runnable tap) {
		if (this.socket != null) {
			this.socket.tap(tap);
		}
	}

	/** Closes a link that no call is using. */
	public void close() {
		if (!isReusable()) {
			// If it came from a pool, it must not be handed out again.
			abort(this.connection);
		}
		try {
			this.connection.close();
		}
		catch (SQLException ignored) {
			// Nothing depends on it any more.
		}
	}

	private static void abort(Connection connection) {
		try {
			connection.abort(Runnable::run);
		}
		catch (SQLException ignored) {
			// It is closed already.
		}
	}

	/** Why a link was cut. */
	public enum Cut {

		TIMED_OUT, INTERRUPTED, UNWANTED

	}

	private record Call(Thread thread, long start, Deadline deadline) {

		Cut reasonToEnd() {
			return this.deadline.hasPassed() ? Cut.TIMED_OUT : Cut.INTERRUPTED;
		}

	}

}
