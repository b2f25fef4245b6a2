package dev.fastbus.jdbc;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.Position;
import dev.fastbus.store.ConnectionMonitor;
import dev.fastbus.store.ConnectionState;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.Startup;
import dev.fastbus.store.StartupMode;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * The database that holds a log. It owns every connection and thread that talks to it,
 * and a store runs its SQL through {@link #call}.
 *
 * @param <S> the database's sessions
 */
public final class JdbcDatabase<S extends JdbcSession> implements AutoCloseable {

	private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

	private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(5);

	private final ConnectionSource source;

	private final Dialect<S> dialect;

	private final Function<Connections<S>, Startup> startups;

	private final ConnectionMonitor monitor;

	private final Companion<S> companion;

	private final CompletableFuture<Position> ready = new CompletableFuture<>();

	private volatile @Nullable Connections<S> connections;

	private @Nullable Loop starter;

	/**
	 * Creates a database that does nothing until it is started.
	 * @param source where connections come from
	 * @param dialect how they begin and fail
	 * @param setup readies the schema
	 * @param startupMode what start-up does when the database is away
	 * @param startupTimeout how long start-up may take, or in the background each attempt
	 * @param companion starts and stops with the connections
	 * @param events gets connection events, on a thread that does nothing urgent
	 */
	public JdbcDatabase(ConnectionSource source, Dialect<S> dialect, SchemaSetup<S> setup, StartupMode startupMode,
			Duration startupTimeout, Companion<S> companion, Consumer<Object> events) {
		this.source = source;
		this.dialect = dialect;
		this.startups = (opened) -> new Startup(startupMode, startupTimeout,
				new StartupTarget<>(startupMode, startupTimeout, setup, opened));
		this.monitor = new ConnectionMonitor(events, this::probe);
		this.companion = companion;
	}

	/**
	 * Allows calls, at first or after {@link #close()}. The first time it also readies
	 * the schema, as the start-up mode says.
	 * @throws DatabaseSetupException if the database cannot be used
	 */
	public synchronized void start() {
		if (this.connections != null) {
			return;
		}
		Connections<S> opened = new Connections<>(this.source, this.dialect, new Observer());
		this.connections = opened;
		try {
			opened.start();
			this.monitor.start();
			this.companion.start(opened);
			if (!this.ready.isDone()) {
				this.starter = this.startups.apply(opened).run(this.monitor, this::becomeReady);
			}
		}
		catch (RuntimeException | Error ex) {
			close();
			throw ex;
		}
	}

	/**
	 * Closes every connection and ends every thread. Calls fail as transient until the
	 * next {@link #start()}.
	 */
	@Override
	public synchronized void close() {
		Connections<S> closing = this.connections;
		if (closing == null) {
			return;
		}
		this.connections = null;
		Deadline deadline = Deadline.after(STOP_TIMEOUT);
		if (this.starter != null) {
			this.starter.abort();
			this.starter.join(deadline);
			this.starter = null;
		}
		this.companion.stop(deadline);
		closing.close(deadline);
		this.monitor.stop(deadline);
	}

	public boolean isRunning() {
		return this.connections != null;
	}

	/**
	 * Returns what the last calls found, without blocking or asking the database.
	 * @return the state
	 */
	public ConnectionState state() {
		return this.monitor.state();
	}

	public @Nullable String url() {
		return this.source.url();
	}

	/** Says what start-up is waiting for, if it has yet to succeed. */
	public Optional<String> whyNotReady() {
		return this.monitor.whyNotReady();
	}

	/**
	 * Runs SQL on a connection kept for a purpose. It ends by the deadline, and promptly
	 * when the thread is interrupted.
	 * @throws LogException for any failure to connect or of the SQL, classified
	 */
	public <T extends @Nullable Object> T call(ConnectionPurpose purpose, Deadline deadline, Work<S, T> work) {
		Connections<S> current = this.connections;
		if (current == null) {
			throw Connections.stopped();
		}
		this.monitor.requireReady();
		return current.call(purpose, deadline, work);
	}

	/**
	 * Returns the timeout for SQL that waits for a lock. It ends a little before the
	 * deadline, so that the server's definite answer comes before the link is cut.
	 */
	public static int lockTimeoutMillis(Deadline deadline) {
		long remaining = deadline.remaining().toMillis();
		return (int) Math.max(1, Math.min(Integer.MAX_VALUE, remaining - Math.min(remaining / 5, 1000)));
	}

	/** Has the server searched for a session that stalls while it holds a lock. */
	public void suspectStall() {
		Connections<S> current = this.connections;
		if (current != null) {
			current.suspectStall();
		}
	}

	public CompletionStage<Position> ready() {
		return this.ready.minimalCompletionStage();
	}

	private void becomeReady(Position head) {
		this.companion.ready();
		this.ready.complete(head);
	}

	private void probe() {
		call(ConnectionPurpose.UPKEEP, Deadline.after(PROBE_TIMEOUT), (session) -> {
			session.verify();
			return true;
		});
	}

	private final class Observer implements Connections.Observer<S> {

		@Override
		public void opened(S session) {
			JdbcDatabase.this.companion.opened(session);
		}

		@Override
		public void answered() {
			JdbcDatabase.this.monitor.answered();
		}

		@Override
		public void failed(LogException failure) {
			JdbcDatabase.this.monitor.failed(failure);
		}

	}

	/**
	 * Work of a store's own that uses the connections for as long as they are open.
	 *
	 * @param <S> the database's sessions
	 */
	public interface Companion<S extends JdbcSession> {

		void start(Connections<S> connections);

		/** Hears of each new connection. */
		default void opened(S session) {
		}

		/** Hears that the schema is ready. */
		void ready();

		void stop(Deadline deadline);

	}

}
