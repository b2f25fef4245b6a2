package dev.fastbus.store;

import java.util.List;

import dev.fastbus.Position;

/**
 * The answer to a {@link Read}. Unless the position is {@link Continuity#INTACT}, there
 * are no batches and the end is the floor.
 *
 * @param range the log's range
 * @param continuity whether the log still continues from the position
 * @param batches batches or slices of them, in order; the first may begin at or before
 * the position, the last may end past {@code through}, and any may hold messages that
 * don't match
 * @param end the end of the last batch or slice returned or skipped, or else the position
 * itself; a log bounds the work of one read, so only this, never an empty list, tells how
 * far it came
 */
public record Page(LogRange range, Continuity continuity, List<StoredBatch> batches, Position end) {

	/**
	 * How a position relates to the log.
	 */
	public enum Continuity {

		/** The position is in the log, or is its floor. */
		INTACT,

		/** The position is below the floor. */
		EXPIRED,

		/** The position is past the head, or its entry belongs to another batch. */
		RESET

	}

}
