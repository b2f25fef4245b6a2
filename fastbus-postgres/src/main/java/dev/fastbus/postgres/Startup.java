package dev.fastbus.postgres;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import dev.fastbus.Position;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reaches the database for the first time, readies the schema and finds the head.
 */
final class Startup {

	private static final Logger logger = LoggerFactory.getLogger(Startup.class);

	private static final Duration FIRST_CONNECT_TIMEOUT = Duration.ofSeconds(10);

	static final Backoff BACKOFF = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(2));

	private final PostgresSettings settings;

	private final Connections connections;

	private final Migrations migrations;

	private Duration connectTimeout;

	private @Nullable String lastLogged;

	Startup(PostgresSettings settings, Connections connections) {
		this.settings = settings;
		this.connections = connections;
		this.migrations = new Migrations(settings.schema());
		this.connectTimeout = (settings.startupMode() == StartupMode.FAIL) ? settings.startupTimeout()
				: FIRST_CONNECT_TIMEOUT;
	}

	/** Returns the head, or throws a {@link DatabaseSetupException}. */
	Position runInForeground() {
		Deadline deadline = Deadline.after(this.settings.startupTimeout());
		for (int failures = 1;; failures++) {
			try {
				return attempt(deadline);
			}
			catch (LogException ex) {
				if (this.settings.startupMode() != StartupMode.WAIT || !ex.kind().isRetryable()) {
					throw explain(ex);
				}
				logOnce("fastbus is waiting for its database: " + ex.getMessage());
				pause(deadline.earlier(Deadline.after(BACKOFF.after(failures))));
				if (deadline.hasPassed() || Thread.currentThread().isInterrupted()) {
					throw explain(ex);
				}
			}
		}
	}

	/**
	 * Makes one of the attempts that go on until one works. They outlast even a wrong
	 * password, since there is no start-up left to stop and an operator can still mend
	 * that.
	 * @return the head, or {@code null} if it failed
	 */
	@Nullable Position tryInBackground(Consumer<DatabaseSetupException> onFailure) {
		try {
			return attempt(Deadline.after(this.settings.startupTimeout()));
		}
		catch (Throwable ex) {
			if (!Thread.currentThread().isInterrupted()) {
				DatabaseSetupException failure = explainAny(ex);
				onFailure.accept(failure);
				logOnce(failure.problem() + " fastbus keeps trying in the background.");
			}
			return null;
		}
	}

	private Position attempt(Deadline deadline) {
		Link link = connect(deadline);
		try {
			return this.connections.run(link, deadline, (session) -> {
				this.migrations.apply(this.settings.schemaMode(), session);
				requireExecute(session);
				return Reads.range(session).head();
			});
		}
		finally {
			this.connections.discard(link);
		}
	}

	// Otherwise the first write would be the one to find out.
	private void requireExecute(Session session) throws SQLException {
		String function = session.queryRow("""
				SELECT min(proname::text) FROM pg_catalog.pg_proc
				WHERE pronamespace = pg_catalog.to_regnamespace(?) AND NOT prosecdef
				    AND prorettype <> 'pg_catalog.trigger'::regtype
				    AND NOT pg_catalog.has_function_privilege(oid, 'EXECUTE')""",
				(row) -> Objects.toString(row.getString(1), ""), this.settings.schema().quoted());
		if (!function.isEmpty()) {
			String schema = this.settings.schema().name();
			throw new DatabaseSetupException(
					"fastbus's database role may not call the function " + schema + "." + function + ".",
					"Run GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA " + schema + " TO the role.", null);
		}
	}

	// A lost connection attempt should be repeated soon, and a slow server waited for.
	private Link connect(Deadline deadline) {
		Deadline limit = Deadline.after(this.connectTimeout);
		try {
			return this.connections.open(deadline.earlier(limit));
		}
		catch (LogException ex) {
			if (limit.hasPassed()) {
				this.connectTimeout = this.connectTimeout.multipliedBy(2);
			}
			throw ex;
		}
	}

	private DatabaseSetupException explainAny(Throwable failure) {
		if (failure instanceof DatabaseSetupException explained) {
			return explained;
		}
		return (failure instanceof LogException translated) ? explain(translated) : new DatabaseSetupException(
				"fastbus cannot use its database (" + failure + ").", "See the cause.", failure);
	}

	private DatabaseSetupException explain(LogException failure) {
		if (failure.getCause() instanceof DatabaseSetupException explained) {
			return explained;
		}
		String schema = this.settings.schema().name();
		String cause = " (" + failure.getMessage() + ").";
		return switch (String.valueOf(SqlErrors.sqlState(failure))) {
			case "42501" -> new DatabaseSetupException(
					"fastbus's database role lacks a privilege for the schema " + schema + cause,
					"To migrate, the role needs CREATE on the database, or to own the schema. To run, it needs USAGE "
							+ "on the schema, SELECT, INSERT, UPDATE and DELETE on its tables, and EXECUTE on its functions.",
					failure);
			case "3F000", "42P01", "42883" ->
				new DatabaseSetupException("The schema " + schema + " is missing or incomplete" + cause,
						"Start once with fastbus.schema.mode=migrate, or correct fastbus.schema.name.", failure);
			default -> new DatabaseSetupException("fastbus cannot use its database" + cause, advice(failure), failure);
		};
	}

	private String advice(LogException failure) {
		String settings = "Check the URL, user name and password under spring.datasource or fastbus.datasource";
		if (!failure.kind().isRetryable()) {
			return settings + ".";
		}
		return settings + ", and that PostgreSQL is running. "
				+ ((this.settings.startupMode() == StartupMode.FAIL)
						? "To start while it is away, set fastbus.startup.mode to wait or background."
						: "To wait longer, raise fastbus.startup.timeout.");
	}

	// A FailureTracker logs only the first reason, and here each new one is the next
	// thing to mend.
	private void logOnce(String message) {
		if (!message.equals(this.lastLogged)) {
			this.lastLogged = message;
			logger.warn(message);
		}
	}

	private static void pause(Deadline until) {
		while (!until.hasPassed() && !Thread.currentThread().isInterrupted()) {
			LockSupport.parkNanos(until.remainingNanos());
		}
	}

}
