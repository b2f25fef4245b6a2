package dev.fastbus.transaction;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.FastbusException;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.jdbc.CallerConnection;
import dev.fastbus.jdbc.JdbcStaging;
import dev.fastbus.jdbc.JdbcStaging.ServerTransaction;
import dev.fastbus.jdbc.JdbcStaging.TransactionStatus;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The database's side of one transaction: stages units in it, and finds out how it ended.
 */
final class TransactionConnection {

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(10), Duration.ofMillis(500));

	private static final String ADVICE = "Use a queued mode, or broadcast outside the transaction.";

	private final @Nullable CallerConnection caller;

	private final boolean readOnly;

	private final @Nullable JdbcStaging staging;

	private final BroadcastSettings settings;

	private @Nullable ServerTransaction transaction;

	private boolean here;

	TransactionConnection(@Nullable CallerConnection caller, boolean readOnly, @Nullable JdbcStaging staging,
			BroadcastSettings settings) {
		this.caller = caller;
		this.readOnly = readOnly;
		this.staging = (staging != null && caller != null && staging.accepts(caller)) ? staging : null;
		this.settings = settings;
	}

	boolean isAborted() {
		return this.caller != null && this.caller.isAborted();
	}

	Staging.Ref stage(Unit unit, long origin) {
		if (!unit.conditions().expectations().isEmpty()) {
			throw rejected("it has an expected sequence, which could only be checked after the commit", ADVICE, null);
		}
		if (this.readOnly) {
			throw rejected("the transaction is read-only", ADVICE, null);
		}
		if (this.caller == null || this.staging == null) {
			throw rejected("the transaction has no open JDBC connection to the log's kind of database", ADVICE, null);
		}
		if (this.caller.isAborted()) {
			throw rejected("an earlier statement failed, and the database has aborted the transaction", "Roll it back.",
					null);
		}
		try {
			requireWritableHere(this.staging, describe(this.staging, this.caller));
			return this.staging.stage(this.caller,
					unit.messages().stream().map((message) -> message.withOrigin(origin)).toList(),
					unit.conditions().key(), this.settings.idempotencyWindow());
		}
		catch (LogException ex) {
			throw rejected("the database failed (" + ex.getMessage() + ")", "Roll the transaction back.", ex);
		}
	}

	private void requireWritableHere(JdbcStaging staging, ServerTransaction transaction) {
		if (transaction.isReadOnly()) {
			throw rejected("the transaction is read-only", ADVICE, null);
		}
		this.here = this.here || staging.isHere(transaction, Deadline.after(this.settings.writeTimeout()));
		if (!this.here) {
			throw rejected("the transaction is on another database than the log", ADVICE, null);
		}
	}

	/**
	 * Stages an internal message, if this transaction can.
	 * @return whether it did
	 */
	boolean stageInternal(InternalStaging internal, LogMessage message) {
		if (this.caller == null || this.staging == null || this.caller.isAborted() || this.readOnly) {
			return false;
		}
		try {
			return internal.stage(this.caller, describe(this.staging, this.caller), message);
		}
		catch (LogException ex) {
			throw failedBeforeCommit(ex);
		}
	}

	/** Learns the transaction's id, in case the answer to its commit gets lost. */
	void prepareToCommit() {
		if (this.caller == null || this.staging == null || this.caller.isAborted() || this.readOnly) {
			return;
		}
		try {
			describe(this.staging, this.caller);
		}
		catch (LogException ex) {
			throw failedBeforeCommit(ex);
		}
	}

	// Swallowing this would let an aborted transaction pass for a committed one.
	private static FastbusException failedBeforeCommit(LogException cause) {
		return new FastbusException("The transaction failed just before its commit: " + cause.getMessage(), cause);
	}

	private ServerTransaction describe(JdbcStaging staging, CallerConnection caller) {
		if (this.transaction == null) {
			this.transaction = staging.describe(caller);
		}
		return this.transaction;
	}

	/**
	 * Checks a commit that returned. One whose wait for a synchronous standby was
	 * cancelled returns too, although a failover would undo it.
	 */
	TransactionResult afterCommit() {
		if (this.caller == null || this.transaction == null || !this.caller.hasSkippedReplication()) {
			return TransactionResult.COMMITTED;
		}
		return (awaitStatus(false) == TransactionStatus.COMMITTED) ? TransactionResult.COMMITTED
				: TransactionResult.UNKNOWN;
	}

	/**
	 * Finds out, within the write timeout, what came of a commit that threw. The manager
	 * is no guide: JPA's reports a rollback when the reply is lost, and JDBC's reports an
	 * unknown status when a deferred constraint fails.
	 * @param reported what the manager says, which counts only for other databases
	 */
	TransactionResult afterFailedCommit(TransactionResult reported) {
		if (this.caller == null) {
			return reported;
		}
		boolean answered = this.caller.hasHeardTheEnd();
		return switch (awaitStatus(answered)) {
			case COMMITTED -> TransactionResult.COMMITTED;
			case ABORTED -> TransactionResult.ROLLED_BACK;
			case UNREPLICATED -> TransactionResult.UNKNOWN;
			case IN_PROGRESS, UNKNOWABLE -> answered ? TransactionResult.ROLLED_BACK : TransactionResult.UNKNOWN;
		};
	}

	/**
	 * Asks until the status is final, or the write timeout is over.
	 * @param refused whether the server seems to have answered the commit with an error
	 */
	private TransactionStatus awaitStatus(boolean refused) {
		Deadline deadline = Deadline.after(this.settings.writeTimeout());
		TransactionStatus status = ask(deadline);
		boolean visible = status == TransactionStatus.UNREPLICATED;
		for (int asked = 1; (status == TransactionStatus.UNREPLICATED
				|| (status == TransactionStatus.IN_PROGRESS && (visible || !refused))) && !deadline.hasPassed()
				&& !Thread.currentThread().isInterrupted(); asked++) {
			LockSupport.parkNanos(Math.min(BACKOFF.after(asked).toNanos(), deadline.remainingNanos()));
			status = ask(deadline);
		}
		return (visible && status != TransactionStatus.COMMITTED) ? TransactionStatus.UNREPLICATED : status;
	}

	private TransactionStatus ask(Deadline deadline) {
		if (this.staging == null || this.transaction == null || this.transaction.isReadOnly()) {
			return TransactionStatus.UNKNOWABLE;
		}
		try {
			return this.staging.statusOf(this.transaction, deadline);
		}
		catch (LogException ex) {
			return ex.kind().isRetryable() ? TransactionStatus.IN_PROGRESS : TransactionStatus.UNKNOWABLE;
		}
	}

	static BroadcastRejectedException rejected(String why, String advice, @Nullable Throwable cause) {
		return new BroadcastRejectedException(BroadcastRejectedException.Reason.TRANSACTION,
				"A sync broadcast is written in the caller's transaction, but " + why + ". Nothing was accepted. "
						+ advice,
				cause);
	}

}
