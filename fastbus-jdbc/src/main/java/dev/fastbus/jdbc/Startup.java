package dev.fastbus.jdbc;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import dev.fastbus.Position;
import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.StartupMode;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reaches the database for the first time, readies the schema and finds the head.
 *
 * @param <S> the database's sessions
 */
final class Startup<S extends JdbcSession> {

	private static final Logger logger = LoggerFactory.getLogger(Startup.class);

	private static final Duration FIRST_CONNECT_TIMEOUT = Duration.ofSeconds(10);

	static final Backoff BACKOFF = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(2));

	private final StartupMode mode;

	private final Duration timeout;

	private final SchemaSetup<S> setup;

	private final Connections<S> connections;

	private Duration connectTimeout;

	private @Nullable String lastLogged;

	Startup(StartupMode mode, Duration timeout, SchemaSetup<S> setup, Connections<S> connections) {
		this.mode = mode;
		this.timeout = timeout;
		this.setup = setup;
		this.connections = connections;
		this.connectTimeout = (mode == StartupMode.FAIL) ? timeout : FIRST_CONNECT_TIMEOUT;
	}

	/** Returns the head, or throws a {@link DatabaseSetupException}. */
	Position runInForeground() {
		Deadline deadline = Deadline.after(this.timeout);
		for (int failures = 1;; failures++) {
			try {
				return attempt(deadline);
			}
			catch (LogException ex) {
				if (this.mode != StartupMode.WAIT || !ex.kind().isRetryable()) {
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
			return attempt(Deadline.after(this.timeout));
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
		Link<S> link = connect(deadline);
		try {
			return this.connections.run(link, deadline, this.setup::prepare);
		}
		finally {
			this.connections.discard(link);
		}
	}

	// A lost connection attempt should be repeated soon, and a slow server waited for.
	private Link<S> connect(Deadline deadline) {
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
		DatabaseSetupException known = this.setup.explain(failure);
		return (known != null) ? known : new DatabaseSetupException(
				"fastbus cannot use its database (" + failure.getMessage() + ").", advice(failure), failure);
	}

	private String advice(LogException failure) {
		String settings = "Check the URL, user name and password under spring.datasource or fastbus.datasource";
		if (!failure.kind().isRetryable()) {
			return settings + ".";
		}
		return settings + ", and that " + this.setup.product() + " is running. "
				+ ((this.mode == StartupMode.FAIL)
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
