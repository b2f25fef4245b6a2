package dev.fastbus;

import java.util.List;
import java.util.Optional;

/**
 * Runs and manages durable listeners. Each partition of one runs on a single instance at
 * a time and keeps its position in the database, so it also gets what was stored while no
 * instance ran it.
 * <p>
 * If the application's transaction manager is on the bus's database, each call runs in a
 * transaction that also saves the position, so its writes commit exactly once. Any other
 * effect happens at least once. A call that throws is retried; then
 * {@code fastbus.durable.on-failure} decides.
 * <p>
 * Every method asks the database, and throws {@link FastbusException} if it cannot.
 *
 * @see BroadcastListener#durable()
 */
public interface DurableListeners {

	/**
	 * Offers this instance to run a durable listener, and creates the listener if it is
	 * new.
	 * @param name its name, the same on every instance
	 * @param pattern as for {@link Receiver#subscribe}
	 * @param initial where a new listener starts; ignored if it exists
	 * @param handler gets the messages and gaps while this instance is the owner
	 * @return the offer, whose position and progress are the listener's wherever it runs;
	 * closing it keeps the stored position
	 * @throws IllegalArgumentException if the name or pattern is invalid, or this
	 * instance already has an open subscription of that name
	 */
	Subscription subscribe(String name, String pattern, StartPosition initial, BroadcastHandler handler);

	/**
	 * Does the same with options.
	 * @param name its name, the same on every instance
	 * @param pattern as for {@link Receiver#subscribe}
	 * @param initial where a new listener starts; ignored if it exists
	 * @param options how it runs
	 * @param handler gets the messages of the partitions that this instance owns, on as
	 * many threads at once
	 * @return the offer, whose position is that of the partition furthest behind
	 * @since 0.2.0
	 */
	default Subscription subscribe(String name, String pattern, StartPosition initial, DurableOptions options,
			BroadcastHandler handler) {
		if (!DurableOptions.defaults().equals(options)) {
			throw new UnsupportedOperationException(getClass().getName() + " does not support " + options);
		}
		return subscribe(name, pattern, initial, handler);
	}

	Optional<DurableListenerInfo> find(String name);

	/**
	 * Lists the durable listeners of all instances, including those that none runs.
	 * @return the listeners, by name
	 */
	List<DurableListenerInfo> list();

	/**
	 * Moves a listener back or forward, and restarts it if it stopped on a failure. A
	 * call in progress can no longer save its position, so its transaction rolls back.
	 * @param name the listener's name
	 * @param to where it goes on
	 * @throws IllegalArgumentException if there is no such listener
	 */
	void move(String name, StartPosition to);

	/**
	 * Forgets a listener's position and dead letters, and ends it on every instance. An
	 * instance that still declares it creates it anew when it next starts.
	 * @param name the listener's name
	 * @return whether it existed
	 */
	boolean delete(String name);

}
