package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.function.Consumer;

import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when a writer sends its {@link LossNotices}: ahead of its next message, and
 * without waiting for one.
 */
final class NoticeSender {

	private static final Logger logger = LoggerFactory.getLogger(NoticeSender.class);

	private static final int LAST_ATTEMPTS = 3;

	private static final Duration LAST_PAUSE = Duration.ofMillis(50);

	private final LossNotices losses;

	private final LogAppender log;

	private final Backoff backoff;

	private final Consumer<Deadline> prepare;

	private int failures;

	private Deadline nextAttempt = Deadline.after(Duration.ZERO);

	NoticeSender(LossNotices losses, LogAppender log, Backoff backoff, Consumer<Deadline> prepare) {
		this.prepare = prepare;
		this.losses = losses;
		this.log = log;
		this.backoff = backoff;
	}

	/**
	 * Returns when an idle writer must wake up.
	 */
	Deadline due(Deadline otherwise) {
		return this.losses.isOwed() ? this.nextAttempt.earlier(otherwise) : otherwise;
	}

	void sendIfDue(Deadline deadline) {
		if (this.nextAttempt.hasPassed()) {
			try {
				send(deadline);
			}
			catch (LogException ex) {
				// The notice stays owed, and the next attempt is set.
			}
		}
	}

	/**
	 * Sends what is owed before a batch.
	 * @throws LogException as the failure of that batch's attempt, which never left
	 */
	void sendAhead(Deadline deadline) {
		try {
			send(deadline);
		}
		catch (LogException ex) {
			// A database that refuses notices as such must not block the messages too.
			if (ex.kind() != LogException.Kind.CONTENT) {
				throw ex;
			}
		}
	}

	/**
	 * Sends what is owed at the end of a shutdown. A few quick attempts get past a broken
	 * connection or the drain's own abort, without waiting for a database that is down.
	 */
	void sendLast(WriterClock clock) {
		Deadline deadline = clock.forSettling();
		for (int attempt = 1;; attempt++) {
			try {
				send(deadline);
				return;
			}
			catch (LogException ex) {
				if (attempt == LAST_ATTEMPTS || !ex.kind().isRetryable() || deadline.hasPassed()) {
					logger.error("Stopping without having told receivers of lost messages: {}", ex.getMessage());
					return;
				}
				clock.pause(Deadline.after(LAST_PAUSE));
			}
		}
	}

	private void send(Deadline deadline) {
		if (!this.losses.isOwed()) {
			return;
		}
		try {
			this.prepare.accept(deadline);
			this.losses.send(this.log, deadline);
			this.failures = 0;
		}
		catch (LogException ex) {
			if (this.failures == 0 && ex.kind() == LogException.Kind.CONTENT) {
				logger.error("The database refuses a loss notice, which will be tried again: {}", ex.getMessage());
			}
			this.failures = Math.min(this.failures + 1, Long.SIZE);
			this.nextAttempt = Deadline.after(this.backoff.after(this.failures));
			throw ex;
		}
	}

}
