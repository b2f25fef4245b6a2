package dev.fastbus.receive;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.support.Deadline;

/**
 * How far an instance's plain listeners, caches and events have come.
 */
public final class Progress {

	private final LiveReader reader;

	private final CatchUp catchUp;

	private final Workers workers;

	Progress(Cursor.Shared shared) {
		this.reader = shared.reader();
		this.catchUp = shared.catchUp();
		this.workers = shared.workers();
	}

	/**
	 * Returns how far the slowest is, without asking the log.
	 * @return nothing if there is none. While one may be in another history of the log,
	 * the position is in no history
	 */
	public Optional<Position> handled() {
		Set<Position> positions = awaited().map(Cursor::position).collect(Collectors.toSet());
		boolean oneHistory = positions.size() == 1 || positions.stream().allMatch(this.reader.recent()::mayLeadHere);
		return positions.stream()
			.min(Comparator.comparingLong(Position::sequence))
			.map((slowest) -> oneHistory ? slowest : Position.of(slowest.sequence(), ~slowest.batchId()));
	}

	public boolean await(Position position, Deadline deadline) {
		return this.catchUp.await(awaited().toList(), position, deadline);
	}

	/**
	 * Finds what has to be passed for a position to count as passed.
	 * @param position any position
	 * @param deadline when to give up
	 * @return the position, or the head if the log no longer has its history
	 */
	public Position reachable(Position position, Deadline deadline) {
		return this.reader.recent().holds(position) ? position : this.catchUp.reachable(position, deadline);
	}

	/**
	 * Tells whether one position is at or after another, and in the log's history.
	 * @param position how far somebody is
	 * @param target a {@link #reachable} position
	 * @param deadline when to give up
	 * @return whether it is
	 */
	public boolean hasPassed(Position position, Position target, Deadline deadline) {
		return (position.sequence() >= target.sequence() && this.reader.recent().holdsBoth(position, target))
				|| this.catchUp.hasPassed(position, target, deadline);
	}

	public boolean isHandlerThread() {
		return this.workers.hasCurrentThread();
	}

	/**
	 * Asks to hear of entries on a channel for as long as the log is read anyway.
	 * @param channel an internal channel, since others are fetched only for cursors
	 * @param seen gets a sequence at or after each entry, on the reader's thread
	 */
	public void overhear(ChannelPattern channel, LongConsumer seen) {
		BiConsumer<Position, List<IndexedBatch>> search = (head, batches) -> batches.stream()
			.filter((batch) -> batch.concerns(channel))
			.forEach((batch) -> seen.accept(batch.end().sequence()));
		this.reader.add(() -> search);
	}

	/**
	 * Begins to track how fresh a subscription is.
	 * @param subscription one that has just been opened
	 * @param completeAsOf gives a reading of the JVM's clock, such that the log has all
	 * that was committed before it
	 * @return its freshness
	 */
	public Freshness freshnessOf(Subscription subscription, LongSupplier completeAsOf) {
		Freshness freshness = new Freshness(subscription, this.reader.recent(), completeAsOf);
		this.reader.add(freshness);
		return freshness;
	}

	private Stream<Cursor> awaited() {
		return this.reader.cursors().stream().filter(Cursor::isAwaited);
	}

}
