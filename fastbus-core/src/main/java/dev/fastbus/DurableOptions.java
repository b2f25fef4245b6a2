package dev.fastbus;

import java.util.Objects;

import org.jspecify.annotations.Nullable;

/**
 * How a durable listener runs. Immutable. For batches, give it a {@link BatchHandler}.
 *
 * @since 0.2.0
 */
public final class DurableOptions {

	/** The most partitions of one listener. */
	public static final int MAX_PARTITIONS = 1024;

	private static final DurableOptions DEFAULTS = new DurableOptions(1, true);

	private final int partitions;

	private final boolean transactional;

	private DurableOptions(int partitions, boolean transactional) {
		this.partitions = partitions;
		this.transactional = transactional;
	}

	/**
	 * Returns the options of a listener that sets none.
	 * @return one partition, and calls in a transaction
	 */
	public static DurableOptions defaults() {
		return DEFAULTS;
	}

	/**
	 * Does what {@link BroadcastListener#partitions()} does.
	 * @param partitions from 1 to {@link #MAX_PARTITIONS}
	 * @return new options
	 */
	public DurableOptions withPartitions(int partitions) {
		if (partitions < 1 || partitions > MAX_PARTITIONS) {
			throw new IllegalArgumentException(
					"The partitions must be from 1 to " + MAX_PARTITIONS + ", not " + partitions);
		}
		return new DurableOptions(partitions, this.transactional);
	}

	/**
	 * Does what {@link BroadcastListener#transactional()} does.
	 * @param transactional {@code false} to hold no connection during a call
	 * @return new options
	 */
	public DurableOptions withTransactional(boolean transactional) {
		return new DurableOptions(this.partitions, transactional);
	}

	public int partitions() {
		return this.partitions;
	}

	public boolean isTransactional() {
		return this.transactional;
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof DurableOptions that && this.partitions == that.partitions
				&& this.transactional == that.transactional;
	}

	@Override
	public int hashCode() {
		return Objects.hash(this.partitions, this.transactional);
	}

	@Override
	public String toString() {
		return "partitions = " + this.partitions + ", transactional = " + this.transactional;
	}

}
