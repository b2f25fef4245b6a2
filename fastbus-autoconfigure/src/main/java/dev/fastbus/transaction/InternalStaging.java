package dev.fastbus.transaction;

import java.time.Duration;

import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.jdbc.JdbcStaging.ServerTransaction;
import dev.fastbus.staging.StagingOutbox;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Origin;

/**
 * Writes internal messages in those transactions that can take them, and leaves all
 * others alone.
 */
final class InternalStaging {

	private static final Duration LOOK_UP_TIMEOUT = Duration.ofSeconds(1);

	private static final Duration TRUST_IN_AN_ANSWER = Duration.ofMinutes(1);

	private static final Duration PAUSE_AFTER_A_FAILURE = Duration.ofSeconds(2);

	private final JdbcStaging staging;

	private final StagingOutbox outbox;

	private final Origin origin;

	// So that transactions on another database don't each wait for the bus's.
	private volatile Answer lastAnswer = new Answer("", Place.UNKNOWN, Deadline.after(Duration.ZERO));

	InternalStaging(JdbcStaging staging, StagingOutbox outbox, Origin origin) {
		this.staging = staging;
		this.outbox = outbox;
		this.origin = origin;
	}

	/**
	 * Stages a message if the transaction can write to the bus's database. It also does
	 * if fastbus can't ask its own just now, as after the server's restart, since on
	 * another bus the message does no harm.
	 * @return whether it is certain to arrive that way
	 * @throws LogException if the statement fails, which aborts the transaction
	 */
	boolean stage(CallerConnection caller, ServerTransaction transaction, LogMessage message) {
		if (transaction.isReadOnly() || !transaction.mayStage()) {
			return false;
		}
		Place place = locate(transaction);
		return place != Place.ELSEWHERE && this.staging.stageInternal(caller, message.withOrigin(this.origin.current()))
				&& place == Place.HERE;
	}

	/** Hears that a transaction that staged a message has ended. */
	void ended() {
		this.outbox.committedInternal();
	}

	private Place locate(ServerTransaction transaction) {
		Answer last = this.lastAnswer;
		boolean same = last.database().equals(transaction.database());
		boolean mayAsk = !same || last.until().hasPassed();
		Place place = Place.ELSEWHERE;
		Duration trust = TRUST_IN_AN_ANSWER;
		try {
			if (this.staging.isHere(transaction, Deadline.after(mayAsk ? LOOK_UP_TIMEOUT : Duration.ZERO))) {
				return Place.HERE;
			}
		}
		catch (LogException ex) {
			place = same ? last.place() : Place.UNKNOWN;
			trust = PAUSE_AFTER_A_FAILURE;
		}
		if (mayAsk) {
			this.lastAnswer = new Answer(transaction.database(), place, Deadline.after(trust));
		}
		return place;
	}

	private enum Place {

		HERE, ELSEWHERE, UNKNOWN

	}

	private record Answer(String database, Place place, Deadline until) {
	}

}
