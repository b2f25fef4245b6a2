package dev.fastbus.postgres;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Deque;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

import dev.fastbus.log.Deadline;
import dev.fastbus.log.LogException;
import dev.fastbus.log.LogException.Kind;
import org.jspecify.annotations.Nullable;

/**
 * fastbus's own connections, from one start to the next stop. They are opened when first
 * needed, and the one used last is used next, so a purpose has only as many as it has had
 * calls at once.
 */
final class Connections {

	private static final Duration TRUSTED_IDLE_TIME = Duration.ofSeconds(1);

	private static final Duration LONGEST_VALIDATION = Duration.ofSeconds(2);

	// A call that was allowed less says more about its caller than about the database.
	private static final Duration TELLING_SILENCE = Duration.ofMillis(500);

	private final Map<ConnectionPurpose, Pool> pools = new EnumMap<>(ConnectionPurpose.class);

	private final Watchdog watchdog = new Watchdog();

	private final Connector connector;

	private final Observer observer;

	private volatile boolean closed;

	Connections(ConnectionSource source, Schema schema, Observer observer) {
		this.connector = new Connector(source, schema);
		this.observer = observer;
		for (ConnectionPurpose purpose : ConnectionPurpose.values()) {
			this.pools.put(purpose,
					new Pool(new Semaphore(purpose.connections(), true), new ConcurrentLinkedDeque<>()));
		}
	}

	<T extends @Nullable Object> T call(ConnectionPurpose purpose, Deadline deadline, Work<T> work) {
		Pool pool = Objects.requireNonNull(this.pools.get(purpose));
		acquire(purpose, pool, deadline);
		try {
			Link link = borrow(pool, deadline);
			try {
				return run(link, deadline, work);
			}
			finally {
				giveBack(pool, link);
			}
		}
		finally {
			pool.permits().release();
		}
	}

	/** Opens a link outside the pools, which the caller must {@link #discard}. */
	Link open(Deadline deadline) {
		requireUsable(deadline);
		Deadline telling = Deadline.after(TELLING_SILENCE);
		Link link;
		try {
			link = this.connector.open(deadline);
		}
		catch (LogException ex) {
			if (!this.closed && !Thread.currentThread().isInterrupted()
					&& (!deadline.hasPassed() || telling.hasPassed())) {
				this.observer.failed(ex);
			}
			throw ex;
		}
		if (!this.watchdog.add(link)) {
			link.close();
			throw stopped();
		}
		this.observer.opened(link);
		return link;
	}

	<T extends @Nullable Object> T run(Link link, Deadline deadline, Work<T> work) {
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

	void discard(Link link) {
		this.watchdog.remove(link);
		link.close();
	}

	/** Closes every connection. Calls in progress fail as unanswered. */
	void close(Deadline deadline) {
		this.closed = true;
		discardIdle();
		this.watchdog.close(deadline);
		this.connector.cancelAll(deadline);
	}

	private void acquire(ConnectionPurpose purpose, Pool pool, Deadline deadline) {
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

	private Link borrow(Pool pool, Deadline deadline) {
		Link link = pool.idle().pollFirst();
		if (link == null) {
			return open(deadline);
		}
		if (!link.hasIdledFor(TRUSTED_IDLE_TIME) || answers(link, deadline)) {
			return link;
		}
		discard(link);
		if (link.cutReason() != Link.Cut.INTERRUPTED) {
			discardIdle();
		}
		return open(deadline);
	}

	// Sent on a link that died while idle, an append would be in doubt for no good
	// reason.
	private static boolean answers(Link link, Deadline deadline) {
		Deadline limit = Deadline.after(deadline.remaining().dividedBy(3)).earlier(Deadline.after(LONGEST_VALIDATION));
		try {
			link.run(limit, (session) -> session.command(""));
			return link.isAlive();
		}
		catch (SQLException ex) {
			return false;
		}
	}

	private void giveBack(Pool pool, Link link) {
		if (!link.isReusable()) {
			discard(link);
			return;
		}
		pool.idle().addFirst(link);
		if (this.closed) {
			discardIdle();
		}
	}

	private LogException failed(Link link, SQLException cause, Duration waited) {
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
		LogException failure = SqlErrors.translate(cause, SqlErrors.Phase.SENT, link.isAlive());
		if (!link.isAlive()) {
			return lost(failure);
		}
		String state = String.valueOf(SqlErrors.sqlState(cause));
		if (state.startsWith("25") || state.startsWith("26")) {
			// The session is not what it was, as on a demoted primary. A new one may be
			// better.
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

	private void discardIdle() {
		for (Pool pool : this.pools.values()) {
			for (Link link = pool.idle().pollFirst(); link != null; link = pool.idle().pollFirst()) {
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

	/** Hears how the database is doing, on the threads that find out. */
	interface Observer {

		void opened(Link link);

		void answered();

		/** Reports that a connection broke or could not be opened. */
		void failed(LogException failure);

	}

	private record Pool(Semaphore permits, Deque<Link> idle) {
	}

}
