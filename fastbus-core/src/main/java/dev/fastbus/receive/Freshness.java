package dev.fastbus.receive;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;

import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

/**
 * The moment up to which a subscription is known to have handled everything.
 * <p>
 * The log has all that was committed before some moment; a read that begins later shows a
 * head; the subscription passes that head. Only then does the moment count. Whatever
 * stalls, it stays where it was.
 */
public final class Freshness implements LiveReader.Tap {

	private final Subscription subscription;

	private final RecentBatches recent;

	private final LongSupplier completeAsOf;

	private volatile long asOf = System.nanoTime();

	// The oldest is kept, or a subscription that is always a little behind would never
	// reach one.
	private @Nullable Goal goal;

	Freshness(Subscription subscription, RecentBatches recent, LongSupplier completeAsOf) {
		this.subscription = subscription;
		this.recent = recent;
		this.completeAsOf = completeAsOf;
	}

	/**
	 * Returns the moment.
	 * @return a reading of {@link System#nanoTime()}, at first that of this object's
	 * creation
	 */
	public long asOf() {
		return this.asOf;
	}

	@Override
	public BiConsumer<Position, List<IndexedBatch>> beforeRead() {
		long complete = this.completeAsOf.getAsLong();
		return (head, batches) -> advance(new Goal(head.sequence(), complete));
	}

	private synchronized void advance(Goal newest) {
		Position position = this.subscription.position();
		// One that the reader doesn't hold may be in another history, with a gap to come.
		long passed = this.recent.holds(position) ? position.sequence() : -1;
		if (passed >= newest.sequence()) {
			reach(newest);
			this.goal = null;
		}
		else if (this.goal != null && passed >= this.goal.sequence()) {
			reach(this.goal);
			this.goal = newest;
		}
		else if (this.goal == null || this.goal.sequence() >= newest.sequence()) {
			this.goal = newest;
		}
	}

	private void reach(Goal goal) {
		this.asOf = MonotonicClock.later(this.asOf, goal.asOf());
	}

	private record Goal(long sequence, long asOf) {
	}

}
