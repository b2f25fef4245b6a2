package dev.fastbus.retention;

import java.util.List;

import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.LogTrimmer.Limits;

/**
 * Hears, before each trim, how far behind the durable listeners of the whole bus are, and
 * what the bus takes on disk.
 */
@FunctionalInterface
public interface BacklogObserver {

	/**
	 * Takes a new measurement, from any thread.
	 * @param backlogs one for each listener, whether or not any instance runs it
	 * @param limits what the log is trimmed by
	 */
	void measured(List<Backlog> backlogs, Limits limits);

	/**
	 * Takes a new measurement of the disk, if the store can make one.
	 * @param use the measurement
	 */
	default void measured(DiskUse use) {
	}

}
