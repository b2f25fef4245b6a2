package dev.fastbus.campaign;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

import dev.fastbus.campaign.check.Evidence;
import dev.fastbus.campaign.check.Violations;
import dev.fastbus.testbed.FaultProxy;

/**
 * The servers of one store, and all else in a campaign that depends on which store it is.
 */
interface Cluster extends AutoCloseable {

	/** Opens the link over which one instance reaches the store. */
	FaultProxy newLink();

	/** Returns the arguments that lead a worker over its link. */
	List<String> workerArguments(FaultProxy link);

	Requests requests();

	Audit audit();

	/** Breaks a safeguard that is the store's, and ignores the others. */
	void sabotage(Sabotage sabotage);

	/**
	 * Injects a fault that {@link FaultKind#hitsDatabase() hits the servers}, and heals
	 * it.
	 * @return {@code false} if it did not meet its moment
	 */
	boolean inject(FaultKind kind, Random random);

	/** Runs an action at a time when the store can commit. */
	<T> T whileUp(Supplier<T> action);

	/**
	 * Tells whether an outage is under way that takes long. Faults that would wait for
	 * its end are passed over.
	 */
	default boolean isElecting() {
		return false;
	}

	/** Chooses the time between two faults of the servers. */
	default int millisBetweenOutages(Random random) {
		return random.nextInt(4_000, 9_000);
	}

	Evidence evidence(List<Evidence.Life> lives, long caughtUpTo);

	/** Adds what only this store's audit can see. */
	default void check(Violations violations) {
	}

	/** Copies the servers' logs, if they can explain a violation. */
	default void keepLogs(Path directory) throws IOException {
	}

	@Override
	void close();

}
