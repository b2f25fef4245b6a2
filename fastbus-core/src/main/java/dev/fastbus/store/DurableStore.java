package dev.fastbus.store;

import java.time.Duration;
import java.util.List;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the positions of durable listeners, and who may move them. A lease says who
 * should run a listener; the token, which changes with every new owner and every move, is
 * what stops an owner that doesn't know it has been replaced.
 * <p>
 * Each call is atomic, and fails and ends as those of a {@link MessageLog} do.
 */
public interface DurableStore {

	/**
	 * Creates a listener with no owner, unless it exists.
	 * @param name its name
	 * @param pattern its pattern
	 * @param position its position
	 * @param deadline when to give up
	 */
	void create(String name, String pattern, Position position, Deadline deadline);

	/**
	 * Takes a listener's lease if it is free or has run out, and clears its failure.
	 * @param lease the lease wanted, with a token never used before
	 * @param pattern the listener's pattern from now on
	 * @param deadline when to give up
	 * @return the listener as it is afterwards, so with the lease's token if that was
	 * granted, or {@code null} if there is none
	 */
	@Nullable Entry acquire(Lease lease, String pattern, Deadline deadline);

	/**
	 * Makes a lease run for its duration from now, if its token is current. A duration of
	 * zero gives it up.
	 * @param lease the lease
	 * @param failure why its owner has stopped, or {@code null}
	 * @param deadline when to give up
	 * @return whether the token is current
	 */
	boolean renew(Lease lease, @Nullable String failure, Deadline deadline);

	/**
	 * Saves a position, if the token and the saved position are still the expected ones.
	 * The second condition makes a repeated or late attempt harmless.
	 * @param advance the change
	 * @param deadline when to give up
	 * @return whether it was made
	 */
	boolean advance(Advance advance, Deadline deadline);

	/**
	 * Sets a position, changes the token, frees the lease and clears the failure.
	 * @param name the listener's name
	 * @param position the position
	 * @param deadline when to give up
	 * @return whether the listener exists
	 */
	boolean move(String name, Position position, Deadline deadline);

	boolean delete(String name, Deadline deadline);

	@Nullable Entry find(String name, Deadline deadline);

	/**
	 * Lists the listeners.
	 * @param deadline when to give up
	 * @return all of them, by name
	 */
	List<Entry> list(Deadline deadline);

	/**
	 * A stored listener.
	 *
	 * @param name its name
	 * @param pattern its pattern
	 * @param position its saved position
	 * @param token its current token
	 * @param owned whether its lease is running
	 * @param failure why its last owner stopped, or {@code null}
	 */
	record Entry(String name, String pattern, Position position, UUID token, boolean owned, @Nullable String failure) {
	}

	/**
	 * The right to run a listener.
	 *
	 * @param name the listener's name
	 * @param token the fencing token
	 * @param duration how long it lasts without renewal, by the store's clock
	 */
	record Lease(String name, UUID token, Duration duration) {
	}

	/**
	 * A conditional change of position.
	 *
	 * @param lease the owner's lease
	 * @param from the position that the owner believes is saved
	 * @param to the new position
	 */
	record Advance(Lease lease, Position from, Position to) {
	}

}
