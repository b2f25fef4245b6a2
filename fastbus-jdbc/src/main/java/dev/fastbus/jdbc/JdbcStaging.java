package dev.fastbus.jdbc;

import java.time.Duration;
import java.util.List;

import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Stages units in the application's own transactions, and finds out how those ended.
 */
public interface JdbcStaging extends Staging {

	/**
	 * Tells whether a connection leads to this kind of database. No other is passed on.
	 * @param caller the connection
	 * @return whether it does
	 */
	boolean accepts(CallerConnection caller);

	/**
	 * Asks the server about the caller's transaction.
	 * @param caller its connection
	 * @return the answer
	 * @throws LogException if the statement fails, which aborts the transaction
	 */
	ServerTransaction describe(CallerConnection caller);

	/**
	 * Tells whether a transaction is on the database that holds the log.
	 * @param transaction the transaction
	 * @param deadline when to give up, if the log's database has to be asked
	 * @return whether it can stage
	 */
	boolean isHere(ServerTransaction transaction, Deadline deadline);

	/**
	 * Inserts a unit in the caller's transaction.
	 * @param caller its connection
	 * @param messages the unit
	 * @param key its idempotency key, if it has one
	 * @param window how long the key refuses repeats
	 * @return the unit's name
	 * @throws LogException if the statement fails, which aborts the transaction
	 */
	Ref stage(CallerConnection caller, List<LogMessage> messages, @Nullable String key, Duration window);

	/**
	 * Inserts an internal message in the caller's transaction. It gets no result.
	 * @param caller its connection
	 * @param message the message
	 * @return {@code false} if that was refused and the transaction is as it was
	 * @throws LogException if the statement fails, which aborts the transaction
	 */
	boolean stageInternal(CallerConnection caller, LogMessage message);

	/**
	 * Asks, on one of fastbus's connections, how a transaction ended.
	 * @param transaction one that is not read-only
	 * @param deadline when to give up
	 * @return its status
	 */
	TransactionStatus statusOf(ServerTransaction transaction, Deadline deadline);

	/**
	 * A caller's transaction, as its server knows it.
	 *
	 * @param database identifies the database, until its server restarts
	 * @param recovery identifies the server's last recovery, if it can tell
	 * @param id the transaction's id, or 0 if it is read-only
	 * @param mayStage whether its database has a staging table that its role may insert
	 * in
	 */
	record ServerTransaction(String database, @Nullable String recovery, long id, boolean mayStage) {

		public boolean isReadOnly() {
			return this.id == 0;
		}

	}

	/**
	 * How a transaction ended.
	 */
	enum TransactionStatus {

		/** It committed. */
		COMMITTED,

		/** It committed, but a synchronous standby may lack it. */
		UNREPLICATED,

		/** It rolled back. */
		ABORTED,

		/**
		 * It has not ended, or the server has not yet noticed that its client is gone.
		 */
		IN_PROGRESS,

		/** It ran on another database, or the server has restarted or recovered since. */
		UNKNOWABLE

	}

}
