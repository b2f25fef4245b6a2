package dev.fastbus.store;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The upkeep of a {@link MessageLog}. Calls do bounded work, don't hold up appends, and
 * may run on many instances at once.
 */
public interface LogTrimmer {

	/**
	 * Removes some of the oldest batches, whole and in order, and moves the floor past
	 * them.
	 * @param limits a batch is removed if it is beyond any of them
	 * @param deadline when to give up
	 * @return what was removed
	 */
	Step trim(Limits limits, Deadline deadline);

	/**
	 * Reads the limits that are kept with the bus. They don't bind {@link #trim}.
	 * @param deadline when to give up
	 * @return the limits as they are now
	 */
	StoredLimits storedLimits(Deadline deadline);

	/**
	 * Keeps limits with the bus, atomically.
	 * @param limits the new limits; one that is not set stays as it is
	 * @param deadline when to give up
	 * @return the limits as they were before
	 */
	StoredLimits storeLimits(StoredLimits limits, Deadline deadline);

	/**
	 * Forgets some expired idempotency keys, and writers that are not permanent and have
	 * been idle for 30 days.
	 * @param deadline when to give up
	 * @return whether more may be left
	 */
	boolean purge(Deadline deadline);

	/**
	 * Reads the clock by which the log dates its batches.
	 * @param deadline when to give up
	 * @return the time
	 */
	default Instant now(Deadline deadline) {
		return Instant.now();
	}

	/**
	 * Gives the present time to some of the batches that were stored while the log's
	 * clock was ahead. The caller knows the clock to be right.
	 * @param deadline when to give up
	 * @return whether more may be left
	 */
	default boolean redate(Deadline deadline) {
		return false;
	}

	/**
	 * Makes the space of removed batches fit for reuse, in a log where that is a separate
	 * step.
	 * @param deadline when to give up
	 */
	default void reclaim(Deadline deadline) {
	}

	/**
	 * Brings up to date some of what makes searches by channel quick, in a log where
	 * appends don't. No answer may depend on it.
	 * @param deadline when to give up
	 * @return whether more may be left
	 */
	default boolean index(Deadline deadline) {
		return false;
	}

	/**
	 * Measures the room that the log takes.
	 * @param deadline when to give up
	 * @return nothing if the store can't tell
	 */
	default Optional<Footprint> footprint(Deadline deadline) {
		return Optional.empty();
	}

	/**
	 * The room that a log takes.
	 *
	 * @param diskBytes the size of all the bus's files
	 * @param retainedBytes the total {@link StoredBatch#size() size} of its batches
	 * @param trimmedBytes that of all the batches ever removed
	 * @param oldest what most keeps the room of removed batches from being reused
	 */
	record Footprint(long diskBytes, long retainedBytes, long trimmedBytes, @Nullable Snapshot oldest) {
	}

	/**
	 * A view of the store as it was, which has to be kept.
	 *
	 * @param id the same for as long as it lasts
	 * @param holder tells an operator whose it is
	 */
	record Snapshot(String id, String holder) {
	}

	/**
	 * What a log may keep.
	 *
	 * @param maxAge the age of its oldest batch, or {@code null} for any
	 * @param maxBytes the total {@link StoredBatch#size() size} of its batches
	 * @param through no batch that ends at or before this sequence
	 * @param ageThrough age removes no batch that ends after this sequence
	 */
	record Limits(@Nullable Duration maxAge, long maxBytes, long through, long ageThrough) {

		public Limits(@Nullable Duration maxAge, long maxBytes, long through) {
			this(maxAge, maxBytes, through, Long.MAX_VALUE);
		}

		public static Limits through(long sequence) {
			return new Limits(null, Long.MAX_VALUE, sequence);
		}

		public Limits olderBy(Duration time) {
			return new Limits((this.maxAge != null) ? this.maxAge.plus(time) : null, this.maxBytes, this.through,
					this.ageThrough);
		}

	}

	/**
	 * The result of one call to {@link LogTrimmer#trim}.
	 *
	 * @param entries how many entries it removed
	 * @param bytes the total size of their batches
	 * @param more whether it stopped at its own bound, so that more may be due
	 */
	record Step(long entries, long bytes, boolean more) {
	}

}
