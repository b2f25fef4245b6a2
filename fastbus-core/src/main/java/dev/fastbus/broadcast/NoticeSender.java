package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.Objects;

import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;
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

	private final MonotonicClock clock;

	private int failures;

	private Deadline nextAttempt;

	private int lastAttempts;

	private @Nullable Deadline lastDeadline;

	private boolean gaveUp;

	NoticeSender(LossNotices losses, LogAppender log, Backoff backoff, MonotonicClock clock) {
		this.losses = losses;
		this.log = log;
		this.backoff = backoff;
		this.clock = clock;
		this.nextAttempt = clock.now();
	}

	/**
	 * Returns when an idle writer must wake up.
	 */
	Deadline due(Deadline otherwise) {
		return this.losses.isOwed() ? this.nextAttempt.earlier(otherwise) : otherwise;
	}

	void sendIfDue(WriterSession session, Deadline deadline) {
		if (this.nextAttempt.hasPassed()) {
			try {
				send(session, deadline);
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
	void sendAhead(WriterSession session, Deadline deadline) {
		try {
			send(session, deadline);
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
	 * @param deadline when to give up; that of the first call stands
	 * @return the pause before the next attempt, or {@code null} if there is none to make
	 */
	@Nullable Duration sendLast(WriterSession session, Deadline deadline) {
		Deadline end = Objects.requireNonNullElse(this.lastDeadline, deadline);
		this.lastDeadline = end;
		try {
			send(session, end);
			return null;
		}
		catch (LogException ex) {
			if (++this.lastAttempts >= LAST_ATTEMPTS || !ex.kind().isRetryable() || end.hasPassed()) {
				giveUp(ex);
				return null;
			}
			return this.clock.after(LAST_PAUSE).earlier(end).remaining();
		}
	}

	/**
	 * Makes one attempt at what has become owed since {@link #sendLast}, unless that gave
	 * up.
	 */
	void sendLate(WriterSession session, Deadline deadline) {
		try {
			if (!this.gaveUp) {
				send(session, deadline);
			}
		}
		catch (LogException ex) {
			giveUp(ex);
		}
	}

	private void giveUp(LogException cause) {
		this.gaveUp = true;
		logger.error("Stopping without having told receivers of lost messages: {}", cause.getMessage());
	}

	private void send(WriterSession session, Deadline deadline) {
		if (!this.losses.isOwed()) {
			return;
		}
		try {
			session.fenceIfInDoubt(deadline);
			this.losses.send(this.log, deadline);
			this.failures = 0;
		}
		catch (LogException ex) {
			if (this.failures == 0 && ex.kind() == LogException.Kind.CONTENT) {
				logger.error("The database refuses a loss notice, which will be tried again: {}", ex.getMessage());
			}
			this.failures = Math.min(this.failures + 1, Long.SIZE);
			this.nextAttempt = this.clock.after(this.backoff.after(this.failures));
			throw ex;
		}
	}

}
