package dev.fastbus.store;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the partitions of durable listeners: their positions, and who may move them. It
 * decides nothing. Each instance reads the same {@link Entry entries}, works out what to
 * do, and the store refuses whatever rests on a reading that is out of date.
 * <ul>
 * <li>An instance is a {@link Member} of each listener that it declares, under one lease
 * however many partitions it owns. The lease says who should run a partition.
 * <li>A partition's token changes with every claim, move, restart and repartition. It is
 * what stops an owner that doesn't know that it has been replaced.
 * <li>A partition's obstacle and crashes belong to one position, and are gone once it has
 * another.
 * </ul>
 * A change to one partition is atomic. Calls fail and end as those of a
 * {@link MessageLog} do.
 */
public interface DurableStore {

	/**
	 * Creates a listener with one partition and no owner, unless it exists.
	 * @param name its name
	 * @param pattern its pattern
	 * @param position its position
	 * @param deadline when to give up
	 */
	void create(String name, String pattern, Position position, Deadline deadline);

	/**
	 * Records how many partitions a listener should have, for {@link #repartition}.
	 * @param name its name
	 * @param partitions the number
	 * @param deadline when to give up
	 */
	void declare(String name, int partitions, Deadline deadline);

	/**
	 * Joins listeners, or renews the leases there, in one request.
	 * @param member this instance
	 * @param accepting for each listener's name, whether the member wants partitions
	 * @param deadline when to give up
	 * @return those of the listeners that exist, by name, as they are afterwards
	 */
	List<Entry> renew(Member member, Map<String, Boolean> accepting, Deadline deadline);

	void leave(String name, UUID member, Deadline deadline);

	/**
	 * Takes those partitions that have no owner and still have the token that was seen,
	 * unless the listener is paused. It waits for nobody. Taking one from another member
	 * whose lease ran out counts a crash, if there was anything left to handle.
	 * @param request what to take
	 * @param deadline when to give up
	 * @return the partitions taken, by number, as they are afterwards
	 */
	List<Partition> claim(ClaimRequest request, Deadline deadline);

	/**
	 * Gives up those partitions whose token is current. It may pass over one that a
	 * transaction is changing.
	 * @param name the listener's name
	 * @param tokens the token of each partition, by number
	 * @param obstacle what they stand before, or {@code null} to leave that as it is
	 * @param saved the positions that the owner saved. The obstacle is recorded only for
	 * a partition that is still there: a failover may have undone calls that led up to
	 * it.
	 * @param deadline when to give up
	 */
	void release(String name, Map<Integer, UUID> tokens, @Nullable Obstacle obstacle, Map<Integer, Position> saved,
			Deadline deadline);

	/**
	 * Saves each position whose token and saved position are still the expected ones. The
	 * second condition makes a repeated or late attempt harmless.
	 * @param advances changes to different partitions of one listener; at least one
	 * @param deadline when to give up
	 * @return the numbers of the partitions that were changed
	 */
	Set<Integer> advance(List<Advance> advances, Deadline deadline);

	/**
	 * Replaces a listener's partitions with the declared number of new ones, if none has
	 * an owner and all have one position. It is atomic, and waits for nobody.
	 * @param name the listener's name
	 * @param deadline when to give up
	 * @return whether it did
	 */
	boolean repartition(String name, Deadline deadline);

	/**
	 * Sets every partition's position, and leaves it with a new token and no owner,
	 * obstacle or crashes.
	 * @param name the listener's name
	 * @param position the position
	 * @param deadline when to give up
	 * @return whether the listener exists
	 */
	boolean move(String name, Position position, Deadline deadline);

	/**
	 * Does the same to the partitions that stopped on a failure, but moves them only to
	 * skip. The other free partitions then lose their crashes too, since a gap method
	 * that crashed was counted against all.
	 * @param name the listener's name
	 * @param skip {@code null} to leave them where they are, or a sequence, to restart
	 * only those whose obstacle ends there, and past it
	 * @param deadline when to give up
	 * @return how many were restarted
	 */
	int restart(String name, @Nullable Long skip, Deadline deadline);

	/**
	 * Forbids or allows claims.
	 * @param name the listener's name
	 * @param paused whether to forbid them
	 * @param deadline when to give up
	 * @return whether the listener exists
	 */
	boolean setPaused(String name, boolean paused, Deadline deadline);

	/**
	 * Deletes a listener with its dead letters.
	 * @param name its name
	 * @param deadline when to give up
	 * @return whether it existed
	 */
	boolean delete(String name, Deadline deadline);

	@Nullable Entry find(String name, Deadline deadline);

	/**
	 * Lists the listeners.
	 * @param deadline when to give up
	 * @return all of them, by name
	 */
	List<Entry> list(Deadline deadline);

	/**
	 * Measures what each listener has yet to pass.
	 * @param deadline when to give up
	 * @return a backlog for each listener, by name
	 */
	List<Backlog> backlogs(Deadline deadline);

	DeadLetterStore deadLetters();

	/**
	 * The part of the log after a listener's slowest partition, on all channels.
	 *
	 * @param listener the listener's name
	 * @param sequence that partition's saved sequence
	 * @param entries how many entries follow it
	 * @param bytes the size of the retained batches that hold them
	 * @param age how long ago the first of those was stored, by the log's clock
	 * @param overtaken whether some of the entries have been trimmed
	 */
	record Backlog(String listener, long sequence, long entries, long bytes, Duration age, boolean overtaken) {
	}

	/**
	 * A stored listener.
	 *
	 * @param name its name
	 * @param pattern the pattern of its latest claim
	 * @param declared how many partitions it should have
	 * @param paused whether claims are forbidden
	 * @param partitions its partitions, by number
	 * @param members the instances whose lease is running, the longest-running first
	 * @param deadLetters how many dead letters it has
	 * @param retries the dead letters that are to be retried, in log order
	 */
	record Entry(String name, String pattern, int declared, boolean paused, List<Partition> partitions,
			List<Membership> members, int deadLetters, List<RetryRequest> retries) {

		/**
		 * Returns how far the listener as a whole has come.
		 * @return the lowest position of a partition
		 */
		public Position position() {
			return this.partitions.stream()
				.map(Partition::position)
				.min(Comparator.comparingLong(Position::sequence))
				.orElseThrow();
		}

		public boolean owned() {
			return this.partitions.stream().anyMatch(Partition::owned);
		}

		public Optional<String> failure() {
			return this.partitions.stream().map(Partition::failure).filter(Objects::nonNull).findFirst();
		}

	}

	/**
	 * One partition of a listener.
	 *
	 * @param number its number, from 0
	 * @param position its saved position
	 * @param token its current token
	 * @param owner the member that claimed it and has not released it; none for 0.1.0
	 * @param owned whether its owner's lease is running
	 * @param crashes how many owners have vanished at this position
	 * @param obstacle what an owner could not pass at this position
	 */
	record Partition(int number, Position position, UUID token, @Nullable UUID owner, boolean owned, int crashes,
			@Nullable Obstacle obstacle) {

		public @Nullable Gap gap() {
			return (this.obstacle != null) ? this.obstacle.gap() : null;
		}

		public @Nullable String failure() {
			return (this.obstacle != null) ? this.obstacle.failure() : null;
		}

	}

	/**
	 * The next entry of a partition, which its owner could not pass.
	 *
	 * @param end the position just past it, which 0.1.0 doesn't record
	 * @param gap the entry, if it is a gap that needs every partition held
	 * @param failure why the owner gave up on it, if it did
	 */
	record Obstacle(@Nullable Position end, @Nullable Gap gap, @Nullable String failure) {
	}

	/**
	 * A running instance.
	 *
	 * @param id its identity
	 * @param label what operators know it by, in ASCII
	 * @param since when it started, by its own clock
	 * @param lease how long it stays a member without renewal, by the store's clock
	 */
	record Member(UUID id, String label, Instant since, Duration lease) {
	}

	/**
	 * An instance as a member of one listener.
	 *
	 * @param id its identity
	 * @param label what operators know it by
	 * @param accepting {@code false} while it only finishes its calls
	 */
	record Membership(UUID id, String label, boolean accepting) {
	}

	/**
	 * A dead letter that an operator wants retried.
	 *
	 * @param position its message's position
	 * @param keyHash the hash of its message's key
	 */
	record RetryRequest(Position position, long keyHash) {
	}

	/**
	 * The right to move the partitions of one claim.
	 *
	 * @param name the listener's name
	 * @param token the fencing token
	 * @param duration how long its member's lease lasts
	 */
	record Lease(String name, UUID token, Duration duration) {
	}

	/**
	 * A request for partitions.
	 *
	 * @param lease the lease wanted, with a token never used before
	 * @param member who asks
	 * @param pattern the listener's pattern from now on
	 * @param seen the token of each partition wanted, by number
	 * @param head a recent last sequence of the log
	 */
	record ClaimRequest(Lease lease, UUID member, String pattern, Map<Integer, UUID> seen, long head) {
	}

	/**
	 * A conditional change of position.
	 *
	 * @param lease the owner's lease
	 * @param partition the partition's number
	 * @param from the position that the owner believes is saved
	 * @param to the new position
	 */
	record Advance(Lease lease, int partition, Position from, Position to) {
	}

	/**
	 * What commits with a call, all or nothing.
	 *
	 * @param advances changes to different partitions of one listener; at least one
	 * @param retried the dead letter that the call handled, which must exist and is
	 * deleted
	 */
	record Progress(List<Advance> advances, @Nullable Position retried) {
	}

}
