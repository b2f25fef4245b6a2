package dev.fastbus.postgres;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import dev.fastbus.Position;
import dev.fastbus.log.Backoff;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.LogException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reaches the database for the first time, readies the schema and finds the head.
 */
final class Startup {

	private static final Logger logger = LoggerFactory.getLogger(Startup.class);

	private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(2));

	private final PostgresSettings settings;

	private final Connections connections;

	private final Migrations migrations;

	private @Nullable String lastLogged;

	Startup(PostgresSettings settings, Connections connections) {
		this.settings = settings;
		this.connections = connections;
		this.migrations = new Migrations(settings.schema());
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
	 * Tries until it works or the thread is interrupted. It outlasts even a wrong
	 * password, since there is no start-up left to stop and an operator can still mend
	 * that.
	 */
	@Nullable Position runInBackground(Consumer<DatabaseSetupException> onFailure) {
		for (int failures = 1; !Thread.currentThread().isInterrupted(); failures++) {
			DatabaseSetupException failure;
			try {
				return attempt(Deadline.after(this.settings.startupTimeout()));
			}
			catch (LogException ex) {
				failure = explain(ex);
			}
			catch (DatabaseSetupException ex) {
				failure = ex;
			}
			catch (RuntimeException ex) {
				failure = new DatabaseSetupException("fastbus cannot use its database (" + ex + ").", "See the cause.",
						ex);
			}
			if (!Thread.currentThread().isInterrupted()) {
				onFailure.accept(failure);
				logOnce(failure.problem() + " fastbus keeps trying in the background.");
				pause(Deadline.after(BACKOFF.after(failures)));
			}
		}
		return null;
	}

	private Position attempt(Deadline deadline) {
		// A migration may need all of the time, but a silent host should not get it.
		Link link = this.connections.open(deadline.earlier(Deadline.after(CONNECT_TIMEOUT)));
		try {
			return this.connections.run(link, deadline, (session) -> {
				this.migrations.apply(this.settings.schemaMode(), session);
				return Reads.range(session).head();
			});
		}
		finally {
			this.connections.discard(link);
		}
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
							+ "on the schema and SELECT, INSERT, UPDATE and DELETE on its tables.",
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
