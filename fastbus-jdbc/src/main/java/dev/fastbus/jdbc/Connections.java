package dev.fastbus.jdbc;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Deque;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * fastbus's own connections, from one start to the next stop. They are opened when first
 * needed, and the one used last is used next, so a purpose has only as many as it has
 * lately had calls at once. The rest fall idle and are closed.
 *
 * @param <S> the database's sessions
 */
public final class Connections<S extends JdbcSession> {

	private static final Duration TRUSTED_IDLE_TIME = Duration.ofSeconds(1);

	private static final Duration LONGEST_VALIDATION = Duration.ofSeconds(2);

	// A call that was allowed less says more about its caller than about the database.
	private static final Duration TELLING_SILENCE = Duration.ofMillis(500);

	private final Map<ConnectionPurpose, Pool<S>> pools = new EnumMap<>(ConnectionPurpose.class);

	private final BackgroundTurn turn = new BackgroundTurn();

	private final Watchdog watchdog;

	private final Reaper<S> reaper;

	private final Dialect<S> dialect;

	private final Connector<S> connector;

	private final Observer<S> observer;

	private volatile boolean closed;

	Connections(ConnectionSource source, Dialect<S> dialect, Observer<S> observer) {
		this.connector = new Connector<>(source, dialect);
		this.dialect = dialect;
		this.observer = observer;
		this.reaper = dialect.reaper(this::connect, this::discard);
		this.watchdog = new Watchdog(this.reaper::suspectStall);
		Deque<Link<S>> background = new LinkedBlockingDeque<>();
		for (ConnectionPurpose purpose : ConnectionPurpose.values()) {
			this.pools.put(purpose, new Pool<>(new Semaphore(purpose.connections(), true),
					purpose.isBackground() ? background : new LinkedBlockingDeque<>()));
		}
	}

	void start() {
		this.watchdog.start();
		this.reaper.start();
	}

	<T extends @Nullable Object> T call(ConnectionPurpose purpose, Deadline deadline, Work<S, T> work) {
		Pool<S> pool = Objects.requireNonNull(this.pools.get(purpose));
		acquire(purpose, pool, deadline);
		boolean hasTurn = false;
		try {
			if (purpose.isBackground()) {
				discardUnused();
				hasTurn = this.turn.take(purpose, deadline);
			}
			Link<S> link = borrow(pool, deadline);
			try {
				return run(link, deadline, work);
			}
			catch (LogException ex) {
				this.reaper.cleanUpAfter(ex, purpose, link.session());
				throw ex;
			}
			finally {
				giveBack(pool, link);
			}
		}
		finally {
			if (hasTurn) {
				this.turn.release();
			}
			pool.permits().release();
		}
	}

	/** Opens a link outside the pools, which the caller must {@link #discard}. */
	public Link<S> open(Deadline deadline) {
		requireUsable(deadline);
		Deadline telling = Deadline.after(TELLING_SILENCE);
		Link<S> link;
		try {
			link = connect(deadline);
		}
		catch (LogException ex) {
			if (!this.closed && !Thread.currentThread().isInterrupted()
					&& (!deadline.hasPassed() || telling.hasPassed())) {
				this.observer.failed(ex);
			}
			throw ex;
		}
		this.observer.opened(link.session());
		return link;
	}

	/** Has the server searched for a session that stalls while it holds a lock. */
	void suspectStall() {
		this.reaper.suspectStall();
	}

	public <T extends @Nullable Object> T run(Link<S> link, Deadline deadline, Work<S, T> work) {
		requireUsable(deadline);
		long start = System.nanoTime();
		try {
			T result = link.run(deadline, work);
			this.observer.answered();
			return result;
		}
		catch (SQLException ex) {
			throw failed(link, ex, Duration.ofNanos(System.nanoTime() - start));
		}
	}

	public void discard(Link<S> link) {
		this.watchdog.remove(link);
		link.close();
	}

	/** Closes every connection. Calls in progress fail as unanswered. */
	void close(Deadline deadline) {
		this.closed = true;
		discardIdle();
		this.reaper.stop(deadline);
		this.watchdog.close(deadline);
		this.connector.cancelAll(deadline);
	}

	private Link<S> connect(Deadline deadline) {
		Link<S> link = this.connector.open(deadline);
		if (!this.watchdog.add(link)) {
			link.close();
			throw stopped();
		}
		return link;
	}

	private void acquire(ConnectionPurpose purpose, Pool<S> pool, Deadline deadline) {
		requireUsable(deadline);
		try {
			if (!pool.permits().tryAcquire(deadline.remainingNanos(), TimeUnit.NANOSECONDS)) {
				throw new LogException(Kind.TRANSIENT, "timed out waiting for one of the " + purpose.connections() + " "
						+ purpose.name().toLowerCase(Locale.ROOT) + " connections, which are all in use", null);
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			throw new LogException(Kind.TRANSIENT, "interrupted while waiting for a connection", ex);
		}
	}

	private Link<S> borrow(Pool<S> pool, Deadline deadline) {
		Link<S> link = pool.idle().pollFirst();
		if (link == null) {
			return open(deadline).share();
		}
		boolean usable = false;
		try {
			usable = !link.hasIdledFor(TRUSTED_IDLE_TIME) || answers(link, deadline);
		}
		finally {
			if (!usable) {
				discard(link);
			}
		}
		if (usable) {
			return link;
		}
		if (link.cutReason() != Link.Cut.INTERRUPTED) {
			discardIdle();
		}
		return open(deadline).share();
	}

	// Sent on a link that died while idle, an append would be in doubt for no good
	// reason.
	private boolean answers(Link<S> link, Deadline deadline) {
		Deadline limit = Deadline.after(deadline.remaining().dividedBy(3)).earlier(Deadline.after(LONGEST_VALIDATION));
		try {
			link.run(limit, Connections::ping);
			return link.isAlive();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	private static boolean ping(JdbcSession session) throws SQLException {
		session.ping();
		return true;
	}

	private void giveBack(Pool<S> pool, Link<S> link) {
		if (!link.isReusable()) {
			discard(link);
			return;
		}
		pool.idle().addFirst(link);
		if (this.closed) {
			discardIdle();
		}
	}

	private LogException failed(Link<S> link, SQLException cause, Duration waited) {
		Link.Cut cut = link.cutReason();
		if (cut == Link.Cut.UNWANTED) {
			return new LogException(Kind.UNANSWERED, "fastbus stopped before the database answered", null);
		}
		if (cut == Link.Cut.INTERRUPTED || (!link.isAlive() && Thread.currentThread().isInterrupted())) {
			return new LogException(Kind.UNANSWERED, "interrupted before the database answered", null);
		}
		if (cut == Link.Cut.TIMED_OUT) {
			LogException timeout = new LogException(Kind.UNANSWERED,
					"timed out: the database did not answer in " + waited.toMillis() + "ms", null);
			return (waited.compareTo(TELLING_SILENCE) >= 0) ? lost(timeout) : timeout;
		}
		LogException failure = this.dialect.statementFailed(cause, link.isAlive());
		Dialect.SessionState state = this.dialect.stateAfter(cause);
		if (state == Dialect.SessionState.REPLICA) {
			link.cut(Link.Cut.UNWANTED);
		}
		if (!link.isAlive()) {
			return lost(failure);
		}
		if (state == Dialect.SessionState.CHANGED) {
			link.cut(Link.Cut.UNWANTED);
			discardIdle();
		}
		return failure;
	}

	private LogException lost(LogException failure) {
		// Whatever broke this link has most likely broken the others.
		discardIdle();
		this.observer.failed(failure);
		return failure;
	}

	// On a caller's thread and not the watchdog's, which must never wait for a socket.
	private void discardUnused() {
		for (Pool<S> pool : this.pools.values()) {
			Link<S> oldest = pool.idle().peekLast();
			while (oldest != null && oldest.hasIdledFor(this.dialect.idleTimeout())
					&& pool.idle().removeLastOccurrence(oldest)) {
				discard(oldest);
				oldest = pool.idle().peekLast();
			}
		}
	}

	private void discardIdle() {
		for (Pool<S> pool : this.pools.values()) {
			for (Link<S> link = pool.idle().pollFirst(); link != null; link = pool.idle().pollFirst()) {
				discard(link);
			}
		}
	}

	private void requireUsable(Deadline deadline) {
		if (this.closed) {
			throw stopped();
		}
		if (Thread.currentThread().isInterrupted()) {
			throw new LogException(Kind.TRANSIENT, "interrupted before anything was sent", null);
		}
		if (deadline.hasPassed()) {
			throw new LogException(Kind.TRANSIENT, "timed out before anything was sent", null);
		}
	}

	static LogException stopped() {
		return new LogException(Kind.TRANSIENT, "fastbus is stopped", null);
	}

	/**
	 * Hears how the database is doing, on the threads that find out.
	 *
	 * @param <S> the database's sessions
	 */
	interface Observer<S> {

		void opened(S session);

		void answered();

		/** Reports that a connection broke or could not be opened. */
		void failed(LogException failure);

	}

	private record Pool<S extends JdbcSession>(Semaphore permits, Deque<Link<S>> idle) {
	}

}
