package dev.fastbus.receive;

import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.stream.Stream;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Partition;
import org.jspecify.annotations.Nullable;

/**
 * A place where all of a listener's partitions must stand still, with no owner: for the
 * call to its gap method, or for a new number of partitions. It isn't stored. Every
 * instance derives it from the stored partitions, so no coordinator can fail.
 * <p>
 * For a repartition it is the highest saved position. An owner that has yet to learn of
 * it may raise it, but once all know, none passes it. Only the store's own check makes
 * the change, so a barrier that is out of date costs time and nothing else.
 *
 * @param position how far partitions may go
 * @param gap the gap to handle there, or {@code null} for a repartition
 */
record Barrier(Position position, @Nullable Gap gap) {

	static @Nullable Barrier of(Entry entry) {
		List<Partition> partitions = entry.partitions();
		Gap gap = partitions.stream().map(Partition::gap).filter(Objects::nonNull).min(Barrier::compare).orElse(null);
		if (gap != null) {
			// After a reset, no position says anything.
			return new Barrier((gap.reason() == Gap.Reason.LOG_RESET) ? Position.of(0, 0) : gap.position(), gap);
		}
		// A partition that has stopped would hold up all the others.
		if (entry.declared() == partitions.size() || entry.failure().isPresent()) {
			return null;
		}
		return new Barrier(partitions.stream()
			.map(Partition::position)
			.max(Comparator.comparingLong(Position::sequence))
			.orElseThrow(), null);
	}

	// A reset takes in every other gap, and an expiry those that end before it.
	private static int compare(Gap a, Gap b) {
		int order = Integer.compare(rank(a), rank(b));
		if (order != 0) {
			return order;
		}
		int earlier = Long.compare(a.position().sequence(), b.position().sequence());
		return (a.reason() == Gap.Reason.EXPIRED) ? -earlier : earlier;
	}

	private static int rank(Gap gap) {
		return switch (gap.reason()) {
			case LOG_RESET -> 0;
			case EXPIRED -> 1;
			default -> 2;
		};
	}

	boolean isReachedBy(Partition partition) {
		return partition.gap() != null || partition.position().sequence() >= this.position.sequence();
	}

	/**
	 * Returns the positions that must be in the log's history for this barrier to be
	 * crossed.
	 * @param partitions those that it was derived from
	 * @return each position once
	 */
	Stream<Position> restsOn(List<Partition> partitions) {
		if (this.gap == null) {
			return partitions.stream().filter(this::isReachedBy).map(Partition::position).distinct();
		}
		return (this.gap.reason() != Gap.Reason.LOG_RESET) ? Stream.of(this.position) : Stream.empty();
	}

	boolean holdsAll(List<Partition> partitions) {
		return partitions.stream().allMatch((partition) -> !partition.owned() && isReachedBy(partition));
	}

	/**
	 * Tells whether handling the gap moves a partition to its end. One that is already
	 * past missed nothing, and must not repeat anything.
	 * @param partition a partition that has reached the barrier
	 * @return whether it moves
	 */
	boolean moves(Partition partition) {
		Gap gap = Objects.requireNonNull(this.gap);
		return switch (gap.reason()) {
			case LOG_RESET -> true;
			case EXPIRED -> partition.position().sequence() < gap.position().sequence();
			default -> gap.equals(partition.gap());
		};
	}

	/**
	 * Returns the gap as the listener is told of it.
	 * @param from the lowest position of a partition that it moves
	 * @return the gap, counted from there if it is an expiry
	 */
	Gap gapAfter(Position from) {
		Gap gap = Objects.requireNonNull(this.gap);
		return (gap.reason() != Gap.Reason.EXPIRED) ? gap
				: new Gap(gap.reason(), OptionalLong.of(gap.position().sequence() - from.sequence()), gap.position());
	}

}
