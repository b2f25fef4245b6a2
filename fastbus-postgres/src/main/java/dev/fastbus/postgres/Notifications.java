package dev.fastbus.postgres;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.jdbc.Connections;
import dev.fastbus.jdbc.JdbcDatabase;
import dev.fastbus.jdbc.Link;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader.Watch;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns {@code NOTIFY} into hints. It has a connection only while somebody watches.
 */
final class Notifications implements JdbcDatabase.Companion<Session> {

	private static final Logger logger = LoggerFactory.getLogger(Notifications.class);

	private static final Duration QUIET_BEFORE_PING = Duration.ofSeconds(2);

	private static final Duration PING_TIMEOUT = Duration.ofSeconds(3);

	private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

	// The driver gathers notifications for as long as they keep coming.
	private static final Duration LONGEST_GATHERING = Duration.ofMinutes(1);

	private static final Duration UNTIL_WOKEN = Duration.ofDays(1);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(2));

	private final List<Registration> registrations = new CopyOnWriteArrayList<>();

	private final ListenMode mode;

	private final AtomicBoolean poolerSeen = new AtomicBoolean();

	private volatile @Nullable Listener listener;

	private volatile boolean ready;

	Notifications(ListenMode mode) {
		this.mode = mode;
	}

	synchronized Watch watch(Runnable hint) {
		Registration registration = new Registration(hint);
		this.registrations.add(registration);
		if (this.registrations.size() == 1) {
			wake();
		}
		return registration;
	}

	@Override
	public synchronized void start(Connections<Session> connections) {
		if (this.mode != ListenMode.NEVER) {
			Listener starting = new Listener(connections);
			this.listener = starting;
			starting.loop.start();
		}
	}

	@Override
	public void opened(Session session) {
		if (session.isBehindPooler() && this.mode == ListenMode.AUTO && this.poolerSeen.compareAndSet(false, true)) {
			logger.warn("fastbus is connected through a pooler such as PgBouncer, where LISTEN may hear nothing. "
					+ "Everything works, but messages from other instances arrive by polling, up to "
					+ "fastbus.poll-interval late. Set fastbus.datasource.url to a direct URL to have them at once, "
					+ "fastbus.listen=always if the pooler is in session mode, or fastbus.listen=never to accept this.");
		}
	}

	@Override
	public void ready() {
		this.ready = true;
		wake();
	}

	@Override
	public void stop(Deadline deadline) {
		Listener stopping = this.listener;
		this.listener = null;
		if (stopping != null) {
			stopping.loop.abort();
			stopping.hangUp();
			stopping.loop.join(deadline);
		}
	}

	private synchronized void unwatch(Registration registration) {
		Listener current = this.listener;
		if (this.registrations.remove(registration) && this.registrations.isEmpty() && current != null) {
			current.hangUp();
		}
	}

	private void wake() {
		Listener current = this.listener;
		if (current != null) {
			current.loop.wake();
		}
	}

	private void hint() {
		for (Registration registration : this.registrations) {
			try {
				registration.hint.run();
			}
			catch (Throwable ex) {
				logger.error("A watcher of the log failed", ex);
			}
		}
	}

	private final class Registration implements Watch {

		private final Runnable hint;

		Registration(Runnable hint) {
			this.hint = hint;
		}

		@Override
		public void close() {
			unwatch(this);
		}

	}

	private final class Listener {

		private final Connections<Session> connections;

		private final Loop loop = new Loop("listen", new FailureTracker("Listening for notifications"), BACKOFF,
				this::step);

		private volatile @Nullable Link<Session> link;

		// Only paces the attempts. The tracker would log an outage that the monitor logs
		// too.
		private int failures;

		Listener(Connections<Session> connections) {
			this.connections = connections;
		}

		void hangUp() {
			Link<Session> current = this.link;
			if (current != null) {
				current.cut(Link.Cut.UNWANTED);
			}
		}

		private boolean isWanted() {
			return Notifications.this.ready && !Notifications.this.registrations.isEmpty();
		}

		private Duration step() {
			try {
				if (isWanted()) {
					connectAndListen();
				}
				return UNTIL_WOKEN;
			}
			catch (LogException ex) {
				// The monitor reports an outage, and polling goes on.
				logger.debug("Not listening for now: {}", ex.getMessage());
				return BACKOFF.after(++this.failures);
			}
		}

		private void connectAndListen() {
			Link<Session> opened = this.connections.open(Deadline.after(CONNECT_TIMEOUT));
			this.link = opened;
			try {
				if (!opened.session().isBehindPooler() || Notifications.this.mode == ListenMode.ALWAYS) {
					listen(opened);
				}
			}
			finally {
				// A pool must not pass the LISTEN on to its next borrower.
				this.link = null;
				opened.cut(Link.Cut.UNWANTED);
				this.connections.discard(opened);
			}
		}

		private void listen(Link<Session> link) {
			this.connections.run(link, Deadline.after(PING_TIMEOUT), (session) -> session.command("LISTEN ${schema}"));
			this.failures = 0;
			// The driver waits a millisecond for more before it hands over a
			// notification.
			link.tap(Notifications.this::hint);
			// Something may have been stored while nobody listened.
			hint();
			while (isWanted()) {
				if (!this.connections.run(link, Deadline.after(LONGEST_GATHERING), this::awaitNotifications)) {
					// Waiting never finds out that a link is dead.
					this.connections.run(link, Deadline.after(PING_TIMEOUT), (session) -> session.command(""));
				}
			}
		}

		private boolean awaitNotifications(Session session) throws SQLException {
			PGConnection driver = session.connection().unwrap(PGConnection.class);
			boolean any = driver.getNotifications((int) QUIET_BEFORE_PING.toMillis()).length > 0;
			Link<Session> current = this.link;
			if (any && current != null && !current.isTappable()) {
				hint();
			}
			return any;
		}

	}

}
