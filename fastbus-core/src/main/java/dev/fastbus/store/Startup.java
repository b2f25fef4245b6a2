package dev.fastbus.store;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

import dev.fastbus.Position;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reaches a store's database for the first time, as the {@link StartupMode} says.
 */
public final class Startup {

	private static final Logger logger = LoggerFactory.getLogger(Startup.class);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(2));

	private final StartupMode mode;

	private final Duration timeout;

	private final Target target;

	private @Nullable String lastLogged;

	public Startup(StartupMode mode, Duration timeout, Target target) {
		this.mode = mode;
		this.timeout = timeout;
		this.target = target;
	}

	/**
	 * Readies the log, or begins to.
	 * @param monitor hears of failures in the background, and of the success
	 * @param onReady gets the head after that
	 * @return the loop that goes on in the background, if any does
	 * @throws DatabaseSetupException if the database cannot be used
	 */
	public @Nullable Loop run(ConnectionMonitor monitor, Consumer<Position> onReady) {
		Consumer<Position> succeed = (head) -> {
			monitor.startupSucceeded();
			onReady.accept(head);
		};
		if (this.mode != StartupMode.BACKGROUND) {
			succeed.accept(runInForeground());
			return null;
		}
		AtomicInteger failures = new AtomicInteger();
		return new Loop("startup", new FailureTracker("Starting fastbus"), BACKOFF, () -> {
			Position head = tryInBackground(monitor::startupFailed);
			if (head == null) {
				return BACKOFF.after(failures.incrementAndGet());
			}
			succeed.accept(head);
			return null;
		}).start();
	}

	private Position runInForeground() {
		Deadline deadline = Deadline.after(this.timeout);
		for (int failures = 1;; failures++) {
			try {
				return this.target.attempt(deadline);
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
	private @Nullable Position tryInBackground(Consumer<DatabaseSetupException> onFailure) {
		try {
			return this.target.attempt(Deadline.after(this.timeout));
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
		DatabaseSetupException known = this.target.explain(failure);
		return (known != null) ? known : new DatabaseSetupException(
				"fastbus cannot use its database (" + failure.getMessage() + ").", advice(failure), failure);
	}

	private String advice(LogException failure) {
		String settings = "Check " + this.target.settings();
		if (!failure.kind().isRetryable()) {
			return settings + ".";
		}
		return settings + ", and that " + this.target.product() + " is running. "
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

	/**
	 * A store's own part of start-up.
	 */
	public interface Target {

		/**
		 * Connects, and readies what the log is kept in.
		 * @param deadline when to give up
		 * @return the head of the log
		 */
		Position attempt(Deadline deadline);

		/**
		 * Says what to do about a failed attempt.
		 * @param failure the failure
		 * @return {@code null} if there is only general advice
		 */
		@Nullable DatabaseSetupException explain(LogException failure);

		/**
		 * Names the database, for messages.
		 * @return a name such as "PostgreSQL"
		 */
		String product();

		/**
		 * Names the settings that lead to the database.
		 * @return words that can follow "Check"
		 */
		String settings();

	}

}
