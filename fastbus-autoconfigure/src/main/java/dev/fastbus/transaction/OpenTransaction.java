package dev.fastbus.transaction;

import java.util.OptionalLong;
import java.util.function.Predicate;

import dev.fastbus.store.LogMessage;
import org.jspecify.annotations.Nullable;

/**
 * One of the calling thread's transactions, as the caches see it.
 */
public interface OpenTransaction {

	/**
	 * Returns when it began.
	 * @return a reading of {@link System#nanoTime()}, unless its beginning was not seen
	 */
	OptionalLong beganAt();

	/**
	 * Tells whether the thread has worked outside it since it began, as in another
	 * transaction.
	 * @return whether some of the thread's work may have committed already
	 */
	boolean wasInterrupted();

	@Nullable Participant participant();

	/**
	 * Gives the transaction its one participant.
	 * @param participant the participant
	 */
	void enlist(Participant participant);

	/**
	 * Holds something back until a transaction ends.
	 */
	interface Participant {

		boolean hasSomethingToSend();

		/** Hears that a savepoint or an inner transaction was rolled back. */
		void partlyRolledBack();

		/**
		 * Hears that the commit is next.
		 * @param stage writes an internal message in the transaction, and says whether it
		 * could
		 */
		void aboutToCommit(Predicate<LogMessage> stage);

		/**
		 * Hears of the end, once. It must not throw.
		 * @param committed {@code false} also if that is not known
		 */
		void ended(boolean committed);

	}

}
