package dev.fastbus;

/**
 * One log, and everything in this process that sends to it and reads it. Buses share
 * nothing: each has its own order, retention, queues and threads.
 * <p>
 * Spring Boot makes the default bus, and one for each name under {@code fastbus.buses},
 * and closes them. Plain Java makes one with {@code BusBuilder}.
 *
 * @since 0.2.0
 */
public interface Bus extends AutoCloseable {

	/** The name of a bus that was given none. */
	String DEFAULT_NAME = "default";

	/**
	 * Returns the name that this process knows the bus by. It is not stored, so other
	 * processes may use another.
	 * @return the name
	 */
	String name();

	Broadcaster broadcaster();

	Receiver receiver();

	BroadcastHistory history();

	DurableListeners durableListeners();

	DeadLetters deadLetters();

	BroadcastRetention retention();

	Cluster cluster();

	/**
	 * Stops for good. Handlers finish first, and may still send. A return proves that
	 * every accepted message has an outcome, and that the store's connections are closed.
	 */
	@Override
	void close();

}
