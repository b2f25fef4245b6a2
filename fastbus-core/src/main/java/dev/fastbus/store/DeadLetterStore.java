package dev.fastbus.store;

import java.time.Instant;
import java.util.List;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Keeps copies of the messages that durable listeners gave up on, apart from the log.
 * Sequences are reused after a restore, so a copy is identified by its position, and a
 * call that names a sequence means every copy that has it. Each call is atomic.
 */
public interface DeadLetterStore {

	/**
	 * Keeps a copy and passes its message, or does neither. It replaces an earlier copy
	 * of the same message.
	 * @param advance the change of position, which ends at the message
	 * @param copy the copy
	 * @param keyHash the hash of the message's key
	 * @param limit the most dead letters that the listener may have
	 * @param deadline when to give up
	 * @return what happened
	 */
	Added add(Advance advance, Copy copy, long keyHash, int limit, Deadline deadline);

	/**
	 * Lists dead letters without anything that could quote a payload.
	 * @param name the listener's name
	 * @param limit the most to return
	 * @param deadline when to give up
	 * @return the oldest, in log order
	 */
	List<Summary> list(String name, int limit, Deadline deadline);

	@Nullable Letter find(String name, Position position, Deadline deadline);

	boolean requestRetry(String name, long sequence, Deadline deadline);

	/**
	 * Notes that an owner is about to make the call for a retry.
	 * @param name the listener's name
	 * @param position the message's position
	 * @param deadline when to give up
	 * @return how many owners have, for this request; 0 if no retry is asked for
	 */
	int retryStarted(String name, Position position, Deadline deadline);

	/**
	 * Ends a request for a retry, and counts one more attempt.
	 * @param name the listener's name
	 * @param position the message's position
	 * @param cause what the retry threw
	 * @param deadline when to give up
	 */
	void retryFailed(String name, Position position, Cause cause, Deadline deadline);

	/**
	 * Deletes one dead letter, after a retry outside a transaction.
	 * @param name the listener's name
	 * @param position the message's position
	 * @param deadline when to give up
	 */
	void retrySucceeded(String name, Position position, Deadline deadline);

	boolean discard(String name, long sequence, Deadline deadline);

	/**
	 * The result of {@link DeadLetterStore#add}.
	 */
	enum Added {

		/** The copy is kept and the position saved. */
		KEPT,

		/** The listener has as many dead letters as it may. */
		FULL,

		/** The advance was refused. */
		FENCED

	}

	/**
	 * What a call threw.
	 *
	 * @param type the exception's class
	 * @param text any text at all, which may quote the payload
	 */
	record Cause(String type, String text) {
	}

	/**
	 * A message and how it failed.
	 *
	 * @param message the message, which no longer expires
	 * @param timestamp when the log stored it
	 * @param attempts how many calls have failed on it
	 * @param cause the last failure
	 */
	record Copy(LogMessage message, Instant timestamp, int attempts, Cause cause) {
	}

	/**
	 * What may be shown of a dead letter to any operator.
	 *
	 * @param position the message's position
	 * @param channel the message's channel
	 * @param attempts how many calls have failed on it
	 * @param errorType the class of the last exception
	 * @param failedAt when the last call failed
	 * @param retrying whether a retry is asked for
	 */
	record Summary(Position position, String channel, int attempts, String errorType, Instant failedAt,
			boolean retrying) {
	}

	/**
	 * A whole dead letter.
	 *
	 * @param summary its state
	 * @param copy its content
	 */
	record Letter(Summary summary, Copy copy) {
	}

}
