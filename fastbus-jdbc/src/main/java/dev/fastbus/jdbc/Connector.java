package dev.fastbus.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;

/**
 * Opens links within a deadline. Each attempt has a thread of its own, because a name
 * lookup or somebody else's data source can block for as long as it likes.
 *
 * @param <S> the database's sessions
 */
public final class Connector<S extends JdbcSession> {

	private static final int MAX_ATTEMPTS = 32;

	private final ConnectionSource source;

	private final Dialect<S> dialect;

	private final ThreadFactory threads;

	private final Set<Attempt> attempts = ConcurrentHashMap.newKeySet();

	public Connector(ConnectionSource source, Dialect<S> dialect) {
		this(source, dialect, (task) -> Threads.create("connect", task));
	}

	public Connector(ConnectionSource source, Dialect<S> dialect, ThreadFactory threads) {
		this.source = source;
		this.dialect = dialect;
		this.threads = threads;
	}

	public Link<S> open(Deadline deadline) {
		if (this.attempts.size() >= MAX_ATTEMPTS) {
			throw new LogException(Kind.TRANSIENT, MAX_ATTEMPTS + " earlier attempts to connect are still stuck; "
					+ "give the data source a login timeout", null);
		}
		Attempt attempt = start(deadline);
		try {
			return attempt.result.get(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
		}
		catch (ExecutionException | TimeoutException ex) {
			attempt.giveUp("timed out connecting to the database");
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			attempt.giveUp("interrupted while connecting to the database");
		}
		try {
			// Whichever came first stands: its own end, or giving up.
			return attempt.result.join();
		}
		catch (CompletionException ex) {
			throw translate(Objects.requireNonNullElse(ex.getCause(), ex));
		}
	}

	/** Gives up every attempt in progress. */
	public void cancelAll(Deadline deadline) {
		this.attempts.forEach((attempt) -> attempt.giveUp("fastbus stopped while connecting to the database"));
		this.attempts.forEach((attempt) -> Threads.join(attempt.thread, deadline));
	}

	/** Closes a connection without waiting, and so that no pool hands it out again. */
	public static void abandon(Connection connection) {
		try (connection) {
			connection.abort(Runnable::run);
		}
		catch (SQLException ignored) {
			// It is closed already.
		}
	}

	private Attempt start(Deadline deadline) {
		Attempt attempt = new Attempt(deadline);
		try {
			this.attempts.add(attempt);
			attempt.thread.start();
			return attempt;
		}
		catch (Throwable ex) {
			this.attempts.remove(attempt);
			throw translate(ex);
		}
	}

	private LogException translate(Throwable failure) {
		if (failure instanceof VirtualMachineError) {
			return new LogException(Kind.TRANSIENT, "connecting failed: " + failure, failure);
		}
		if (failure instanceof LogException translated) {
			return translated;
		}
		if (failure instanceof DatabaseSetupException setup) {
			return new LogException(Kind.PERMANENT, setup.problem(), setup);
		}
		return this.dialect.connectingFailed(failure);
	}

	private final class Attempt {

		private final CompletableFuture<Link<S>> result = new CompletableFuture<>();

		private final SocketCapture capture = new SocketCapture();

		private final Thread thread;

		Attempt(Deadline deadline) {
			this.thread = Connector.this.threads.newThread(() -> run(deadline));
		}

		private void run(Deadline deadline) {
			try {
				Link<S> link = connect(deadline);
				if (!this.result.complete(link)) {
					link.close();
				}
			}
			catch (Throwable ex) {
				this.result.completeExceptionally(ex);
			}
			finally {
				Connector.this.attempts.remove(this);
				this.capture.end();
			}
		}

		private Link<S> connect(Deadline deadline) throws SQLException {
			Connection connection = Connector.this.source.open(deadline,
					Connector.this.dialect.captureSockets(this.capture.begin()));
			try {
				return new Link<>(Connector.this.dialect.probe(connection), this.capture.socket());
			}
			catch (DatabaseSetupException ex) {
				connection.close();
				throw ex;
			}
			catch (Throwable ex) {
				abandon(connection);
				throw ex;
			}
		}

		void giveUp(String why) {
			if (this.result.completeExceptionally(new LogException(Kind.TRANSIENT, why, null))) {
				this.capture.cancel();
				this.thread.interrupt();
			}
		}

	}

}
