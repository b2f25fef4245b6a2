package dev.fastbus.store;

import java.time.Instant;
import java.util.concurrent.CompletionStage;

import dev.fastbus.Position;
import dev.fastbus.support.Deadline;

/**
 * The reading half of a {@link MessageLog}.
 */
public interface LogReader {

	/**
	 * Reads forward. The range, the check of the position and the batches come from one
	 * snapshot, so a short page never passes for the end of the log.
	 * @param read what to read
	 * @param deadline when to give up
	 * @return the page
	 */
	Page read(Read read, Deadline deadline);

	LogRange range(Deadline deadline);

	/**
	 * Finds where the entries stored at or after a time begin.
	 * @param time a time by the log's clock
	 * @param deadline when to give up
	 * @return the place
	 */
	Seek seek(Instant time, Deadline deadline);

	/**
	 * Asks for a hint whenever the log may have grown. Hints can be spurious, late or
	 * lost: they only make polling prompt.
	 * @param hint called on the log's own thread; must not block
	 * @return ends the hints, and frees what they need when it is the last
	 */
	Watch watch(Runnable hint);

	/**
	 * Tells when the log became usable, which is before it is handed out unless start-up
	 * goes on in the background. Until then every other call fails as transient.
	 * @return a stage that completes with the head as it was before this process could
	 * append
	 */
	CompletionStage<Position> ready();

	/**
	 * The result of a {@link LogReader#seek}.
	 *
	 * @param position that of the last entry stored before the time, or else the floor
	 * @param expired whether retention has removed entries stored at or after the time
	 */
	record Seek(Position position, boolean expired) {
	}

	/**
	 * A registration for hints.
	 */
	interface Watch extends AutoCloseable {

		@Override
		void close();

	}

}
