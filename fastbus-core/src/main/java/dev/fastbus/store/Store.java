package dev.fastbus.store;

import java.util.Optional;
import java.util.function.Consumer;

import dev.fastbus.ConnectionLostEvent;
import dev.fastbus.ConnectionRestoredEvent;

/**
 * Everything that a database does for one bus. The bus reaches its database through
 * nothing else, and every store passes the same contract suite.
 * <p>
 * The parts are safe for concurrent use. They may be asked for at any time, but their
 * calls need the store to be started, and may fail as transient when it is not. What a
 * store can't do, it says by leaving an optional ability empty.
 */
public interface Store extends AutoCloseable {

	/**
	 * Returns the log itself: appends and fences, and reads forward.
	 * @return the log
	 */
	MessageLog log();

	/**
	 * Returns the reads that look backward.
	 * @return the history
	 */
	LogHistory history();

	/**
	 * Returns the upkeep that retention needs.
	 * @return the trimmer
	 */
	LogTrimmer trimmer();

	/**
	 * Returns the positions and leases of durable listeners.
	 * @return their store
	 */
	DurableStore durable();

	/**
	 * Returns the instances that run on the bus.
	 * @return their store
	 */
	MemberStore members();

	/**
	 * Returns what tells this log from every other.
	 * @return the identity
	 */
	LogIdentity identity();

	/**
	 * Returns the optional ability to take messages inside other programs' transactions.
	 * Without it, {@code sync} cannot commit with the caller.
	 * @return the staged messages, or nothing
	 */
	default Optional<Staging> staging() {
		return Optional.empty();
	}

	/**
	 * Says why {@link LogReader#ready()} has not completed, without asking the database.
	 * @return a sentence for an operator, or nothing once it has
	 */
	default Optional<String> whyNotReady() {
		return Optional.empty();
	}

	/**
	 * Allows calls, at first or after {@link #stop()}, and does nothing if they are
	 * allowed. The first time it also readies what the log is kept in, or begins to.
	 * @param events gets each {@link ConnectionLostEvent} and
	 * {@link ConnectionRestoredEvent}, on a thread that does nothing urgent
	 * @throws DatabaseSetupException if the database cannot be used
	 */
	void start(Consumer<Object> events);

	/**
	 * Closes every connection and ends every thread, within seconds.
	 */
	void stop();

	/**
	 * Stops for good.
	 */
	@Override
	default void close() {
		stop();
	}

}
