package dev.fastbus.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.jdbc.Link;
import dev.fastbus.jdbc.Reaper;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ends the server's sessions that nobody is coming back for.
 * <ul>
 * <li>A <em>stalled</em> one holds a lock of the bus while it waits for the rest of a
 * request. None of the server's timeouts runs between an Execute and its Sync. It may be
 * any instance's, of any version. Ending it rolls back a call that is unanswered anyway.
 * <li>An <em>abandoned</em> one still runs a statement that this instance has given up. A
 * cancel request would not do: a pooler drops it once the link is closed, and a session
 * that is blocked on its socket ignores it.
 * </ul>
 * It looks only after a sign of trouble, so a healthy call pays nothing. It uses a
 * connection of its own, since all the others may be waiting.
 */
final class SessionReaper implements Reaper<Session> {

	private static final Logger logger = LoggerFactory.getLogger(SessionReaper.class);

	private static final Duration STALL = Duration.ofSeconds(2);

	// Long enough for a stall that has only just begun to count as one.
	private static final Duration WATCH = STALL.plusSeconds(1);

	private static final Duration INTERVAL = Duration.ofMillis(500);

	private static final Duration TIMEOUT = Duration.ofSeconds(5);

	private static final Duration UNTIL_WOKEN = Duration.ofDays(1);

	private static final Backoff BACKOFF = new Backoff(INTERVAL, Duration.ofSeconds(2));

	private static final int MAX_ABANDONED = 256;

	private static final String LOCK_TIMEOUT = "55P03";

	// Sessions belong to the login, whatever role the connection has since assumed.
	private static final String AS_LOGIN = "SELECT pg_catalog.set_config('role', 'none', true); ";

	// Applications' own transactions lock the table "staged", and are left alone. So is a
	// commit that waits for its standby, which would otherwise become visible too early.
	private static final String REAP = AS_LOGIN + """
			WITH holder AS (
			    SELECT DISTINCT l.pid, l.virtualtransaction
			    FROM pg_catalog.pg_locks l
			    JOIN pg_catalog.pg_database d ON d.oid = l.database AND d.datname = pg_catalog.current_database()
			    JOIN pg_catalog.pg_class c ON c.oid = l.relation AND c.relkind = 'r' AND c.relname <> 'staged'
			    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace AND n.nspname = ?
			    WHERE l.granted AND l.mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock'))
			SELECT pid, virtualtransaction, stalled, CASE WHEN allowed THEN pg_catalog.pg_terminate_backend(pid) END
			FROM (
			    SELECT a.pid, h.virtualtransaction, a.state, a.wait_event, a.query,
			        h.pid IS NOT NULL AND a.state = 'active' AND a.wait_event = 'ClientRead'
			            AND a.query !~* '^[[:space:]]*COPY'
			            AND a.state_change < pg_catalog.clock_timestamp() - ? * interval '1 ms' AS stalled,
			        a.state IS NOT NULL AND (pg_catalog.pg_has_role(r.oid, 'USAGE')
			            OR NOT r.rolsuper AND pg_catalog.pg_has_role('pg_signal_backend', 'USAGE')) AS allowed
			    FROM pg_catalog.pg_stat_activity a
			    JOIN pg_catalog.pg_roles r ON r.oid = a.usesysid
			    LEFT JOIN holder h ON h.pid = a.pid
			    WHERE a.datname = pg_catalog.current_database() AND a.pid <> pg_catalog.pg_backend_pid()) s
			WHERE stalled OR state IS NULL AND virtualtransaction IS NOT NULL
			    OR state = 'active' AND wait_event IS DISTINCT FROM 'SyncRep' AND query LIKE ANY (?::text[])""";

	private final Loop loop = new Loop("session-reaper", new FailureTracker("Looking for stalled database sessions"),
			BACKOFF, this::step);

	private final Schema schema;

	private final Function<Deadline, Link<Session>> connect;

	private final Consumer<Link<Session>> discard;

	// The tags of statements, each with the time until which it may yet arrive.
	private final Map<String, Deadline> abandoned = new LinkedHashMap<>();

	private @Nullable Deadline watchUntil;

	private @Nullable Link<Session> link;

	// Only paces the searches. The tracker would log an outage that the monitor logs too.
	private int failures;

	// For each transaction that is out of reach, the searches in a row that found it.
	private Map<String, Integer> sightings = Map.of();

	SessionReaper(Schema schema, Function<Deadline, Link<Session>> connect, Consumer<Link<Session>> discard) {
		this.schema = schema;
		this.connect = connect;
		this.discard = discard;
	}

	@Override
	public void start() {
		this.loop.start();
	}

	@Override
	public void stop(Deadline deadline) {
		this.loop.abort();
		if (this.loop.join(deadline)) {
			disconnect();
		}
	}

	/** Looks for stalled sessions for the next few seconds. */
	@Override
	public synchronized void suspectStall() {
		boolean idle = this.watchUntil == null;
		this.watchUntil = Deadline.after(WATCH);
		if (idle) {
			this.loop.wake();
		}
	}

	@Override
	public void cleanUpAfter(LogException failure, ConnectionPurpose purpose, Session session) {
		if (failure.kind() == Kind.UNANSWERED && !purpose.finishesAbandonedWork()) {
			abandon(session.tag());
		}
		else if (failure.kind() == Kind.UNANSWERED || LOCK_TIMEOUT.equals(SqlErrors.sqlState(failure))) {
			suspectStall();
		}
	}

	/** Ends whatever runs under the tag of a link that is no longer used. */
	private synchronized void abandon(String tag) {
		if (this.abandoned.size() < MAX_ABANDONED) {
			this.abandoned.put(tag, Deadline.after(WATCH));
		}
		this.watchUntil = Deadline.after(WATCH);
		this.loop.wake();
	}

	private Duration step() {
		if (!isWatching()) {
			disconnect();
			return UNTIL_WOKEN;
		}
		long start = System.nanoTime();
		try {
			search(Deadline.after(TIMEOUT));
			this.failures = 0;
		}
		catch (LogException ex) {
			if (ex.kind().isRetryable()) {
				logger.debug("Can't look for stalled sessions for now: {}", ex.getMessage());
				return BACKOFF.after(++this.failures);
			}
			if (this.failures++ == 0) {
				logger.warn("fastbus can't look for stalled database sessions: {}", ex.getMessage());
			}
		}
		forgetWhatEndedBefore(start);
		return INTERVAL;
	}

	private synchronized boolean isWatching() {
		return this.watchUntil != null;
	}

	private synchronized void forgetWhatEndedBefore(long nanoTime) {
		this.abandoned.values().removeIf((until) -> until.nanoTime() - nanoTime < 0);
		if (this.watchUntil != null && this.watchUntil.nanoTime() - nanoTime < 0) {
			this.watchUntil = null;
		}
	}

	private synchronized String[] abandonedPatterns() {
		return this.abandoned.keySet().stream().map((tag) -> "%" + tag + "%").toArray(String[]::new);
	}

	private void search(Deadline deadline) {
		if (this.link == null) {
			this.link = this.connect.apply(deadline);
		}
		Link<Session> current = this.link;
		try {
			report(current.run(deadline, (session) -> reap(session.connection())));
		}
		catch (SQLException ex) {
			throw SqlErrors.translate(ex, SqlErrors.Phase.SENT, current.isAlive());
		}
		finally {
			if (!current.isReusable()) {
				disconnect();
			}
		}
	}

	private List<Suspect> reap(Connection connection) throws SQLException {
		try (PreparedStatement statement = connection.prepareStatement(REAP)) {
			statement.setString(1, this.schema.name());
			statement.setLong(2, STALL.toMillis());
			statement.setObject(3, abandonedPatterns());
			statement.execute();
			statement.getMoreResults();
			return suspects(statement);
		}
	}

	private static List<Suspect> suspects(Statement statement) throws SQLException {
		try (ResultSet rows = statement.getResultSet()) {
			List<Suspect> suspects = new ArrayList<>();
			while (rows.next()) {
				suspects.add(new Suspect(rows.getInt(1), String.valueOf(rows.getString(2)), rows.getBoolean(3),
						rows.getObject(4) != null));
			}
			return suspects;
		}
	}

	private void report(List<Suspect> suspects) {
		Map<String, Integer> seen = new LinkedHashMap<>();
		for (Suspect suspect : suspects) {
			if (!suspect.ended()) {
				int count = this.sightings.getOrDefault(suspect.transaction(), 0) + 1;
				seen.put(suspect.transaction(), count);
				if (count == STALL.dividedBy(INTERVAL) + 1) {
					logger.warn("The database session {} has held a lock in the schema {} for seconds, and fastbus may "
							+ "not end it because it is another role's. If its client is gone, call "
							+ "pg_terminate_backend on it. For fastbus to do that, grant its login pg_read_all_stats "
							+ "and pg_signal_backend.", suspect.pid(), this.schema.name());
				}
			}
			else if (suspect.stalled()) {
				logger.warn("fastbus ended the database session {}, which held a lock in the schema {} while its "
						+ "client was silent in the middle of a request", suspect.pid(), this.schema.name());
			}
		}
		this.sightings = seen;
	}

	private void disconnect() {
		Link<Session> current = this.link;
		this.link = null;
		if (current != null) {
			this.discard.accept(current);
		}
	}

	private record Suspect(int pid, String transaction, boolean stalled, boolean ended) {
	}

}
