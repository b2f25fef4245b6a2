package dev.fastbus.store;

import java.util.List;
import java.util.UUID;

import dev.fastbus.support.Deadline;

/**
 * The writing half of a {@link MessageLog}.
 * <p>
 * A writer has a random id, numbers what it sends with rising <em>tickets</em>, and sends
 * one batch at a time. Two things make an unanswered attempt safe. The log refuses
 * tickets at or below the writer's last stored one, so sending the same batch again
 * stores no second copy. And a <em>fence</em> starts a new generation of the writer, so
 * that no earlier attempt can be stored any more, while its tickets stay free to use.
 */
public interface LogAppender {

	/**
	 * Stores all of a batch or none of it. Atomically with that, by a lock or a
	 * compare-and-set, it checks, in this order, the tickets, the generation, the
	 * idempotency keys and the expectations.
	 * @param append the batch
	 * @param deadline when to give up, counting the wait for a connection
	 * @return what the log did
	 */
	AppendResult append(Append append, Deadline deadline);

	/**
	 * Shuts out every attempt that a writer has made so far, and says what got in.
	 * @param writer the writer, which the log need not know yet
	 * @param generation the highest generation that the caller has used
	 * @param permanent whether the log must remember the writer for ever, because a spool
	 * may replay its tickets at any time; others are kept for 30 days
	 * @param deadline when to give up
	 * @return a generation above both the given one and the log's, and the last batch
	 * stored
	 */
	Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline);

	/**
	 * Says how large a batch may be, without asking the database. Writers cut their
	 * batches to it, and a unit that is larger is rejected at the call.
	 * @return the most bytes, as {@link #sizeInBatch} counts them
	 */
	default long capacity() {
		return Long.MAX_VALUE;
	}

	/**
	 * Counts what a unit takes of the {@link #capacity()}, which is never less than a
	 * plain encoding of it needs.
	 * @param messages its messages
	 * @param keyed whether it has an idempotency key
	 * @return the bytes
	 */
	static long sizeInBatch(List<LogMessage> messages, boolean keyed) {
		long bytes = keyed ? 80 : 0;
		for (int i = 0; i < messages.size(); i++) {
			LogMessage message = messages.get(i);
			bytes += 24 + 3L * message.channel().length() + 8L * message.headers().size() + message.size();
		}
		return bytes;
	}

}
