package dev.fastbus;

import java.time.Duration;
import java.util.List;

/**
 * The instances that run on one bus, and how far they have come. Instances of 0.1.0 are
 * not members.
 *
 * @since 0.2.0
 */
public interface Cluster {

	Member self();

	/**
	 * Reads the members from the store. One that stops cleanly is gone at once, and one
	 * that falls silent after {@code fastbus.cluster.lease}.
	 * @return those of every application on the bus, the oldest first
	 * @throws FastbusException if the store can't be asked
	 */
	List<Member> members();

	/**
	 * Waits until everything that this thread has sent has an outcome, evictions and
	 * events included. Like a flush, it waits for other threads' earlier messages too.
	 * @param timeout the longest wait
	 * @return a position after all that was stored; only a receipt tells of a discard
	 * @throws FastbusException if time runs out, or the thread's transaction holds
	 * something that is only sent when it commits
	 */
	Position mark(Duration timeout);

	/**
	 * Waits until this instance's plain listeners, caches and events have passed a
	 * position. A gap, or a listener that threw, counts as passed. Durable listeners and
	 * browsers' streams are not waited for.
	 * @param position a position from any instance
	 * @param timeout the longest wait
	 * @return whether they have
	 * @throws FastbusException if a listener calls it, which would wait for itself
	 */
	boolean awaitHandledHere(Position position, Duration timeout);

	/**
	 * Waits until each current member has confirmed what {@link #awaitHandledHere} would.
	 * @param position a position from any instance
	 * @param timeout the longest wait
	 * @return those that have not. One that falls silent meanwhile stays in the list, and
	 * one that stops cleanly doesn't. Empty says nothing of members that had lapsed
	 * before
	 * @throws FastbusException if the members can't be read, or a listener calls it
	 */
	List<Member> awaitHandledEverywhere(Position position, Duration timeout);

}
