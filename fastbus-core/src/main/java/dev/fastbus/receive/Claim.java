package dev.fastbus.receive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One spell as the owner of a partition, or of all a listener's partitions for the call
 * to its gap method. It knows what is saved. Whenever it is unsure it ends, and the next
 * owner, which may be this instance again, starts from what the store says.
 * <p>
 * Calls and checkpoints take turns under one permit. That keeps a dead letter's retry
 * serial with its partition, and a checkpoint out of a call's transaction, which would
 * fail to serialize at REPEATABLE READ. An ended claim is released only once its call has
 * returned, so the next owner never overlaps a healthy one.
 */
final class Claim {

	private static final Logger logger = LoggerFactory.getLogger(Claim.class);

	private final DurableListener listener;

	private final Lease lease;

	private final List<Integer> partitions;

	private final Semaphore permit = new Semaphore(1, true);

	private final CountDownLatch ended = new CountDownLatch(1);

	private final Deadline firstLease;

	private volatile Map<Integer, Position> saved;

	private volatile int crashes;

	private volatile @Nullable Cursor cursor;

	private volatile @Nullable Thread caller;

	private volatile @Nullable Obstacle obstacle;

	private volatile boolean retrying;

	/**
	 * Creates a claim.
	 * @param listener its listener
	 * @param lease its lease
	 * @param held the partitions that it owns
	 * @param moving those of them that its calls move; at least one
	 */
	Claim(DurableListener listener, Lease lease, List<Partition> held, List<Partition> moving) {
		this.listener = listener;
		this.lease = lease;
		this.partitions = held.stream().map(Partition::number).toList();
		this.saved = moving.stream().collect(Collectors.toUnmodifiableMap(Partition::number, Partition::position));
		this.crashes = moving.stream().mapToInt(Partition::crashes).max().orElseThrow();
		this.firstLease = Deadline.after(lease.duration());
	}

	List<Integer> partitions() {
		return this.partitions;
	}

	Set<Integer> moving() {
		return this.saved.keySet();
	}

	UUID token() {
		return this.lease.token();
	}

	/**
	 * Returns what is saved.
	 * @return the lowest position of a partition that it moves
	 */
	Position saved() {
		return Collections.min(this.saved.values(), Comparator.comparingLong(Position::sequence));
	}

	Map<Integer, Position> savedByPartition() {
		return this.saved;
	}

	/**
	 * Prepares a change of position.
	 * @param to the new position, or {@code null} only to prove that the claim is current
	 * @return an advance for each partition that it moves
	 */
	List<Advance> advances(@Nullable Position to) {
		List<Advance> advances = new ArrayList<>(1);
		this.saved.forEach(
				(partition, from) -> advances.add(new Advance(this.lease, partition, from, (to != null) ? to : from)));
		return advances;
	}

	void advanced(@Nullable Position to) {
		if (to != null) {
			this.saved = moving().stream()
				.collect(Collectors.toUnmodifiableMap(Function.identity(), (partition) -> to));
			this.crashes = 0;
			this.retrying = false;
		}
	}

	int crashes() {
		return this.crashes;
	}

	boolean isInFirstLease() {
		return !this.firstLease.hasPassed();
	}

	boolean isRetrying() {
		return this.retrying && !hasEnded();
	}

	void retrying() {
		this.retrying = true;
	}

	@Nullable Thread caller() {
		return this.caller;
	}

	@Nullable Obstacle obstacle() {
		return this.obstacle;
	}

	void readWith(Cursor cursor) {
		this.cursor = cursor;
		if (hasEnded()) {
			cursor.cancel();
		}
	}

	/**
	 * Runs calls under the permit. If they throw, the claim ends, since its cursor must
	 * not be followed past them.
	 * @param calls the calls, each of which must first ask {@link #mayCall()}
	 */
	void run(Runnable calls) {
		this.permit.acquireUninterruptibly();
		this.caller = Thread.currentThread();
		boolean returned = false;
		try {
			calls.run();
			returned = true;
		}
		finally {
			if (!returned) {
				end();
			}
			this.caller = null;
			this.permit.release();
			if (hasEnded()) {
				this.listener.shared().wake().run();
			}
		}
	}

	/**
	 * Takes the permit for a checkpoint, unless a call has it.
	 * @return whether {@link #endCheckpoint()} is owed
	 */
	boolean beginCheckpoint() {
		return this.permit.tryAcquire();
	}

	void endCheckpoint() {
		this.permit.release();
	}

	/**
	 * Tells whether a call may start. A refusal is final, even if the lease is renewed
	 * later: the entry that was refused would be left out.
	 * @return whether this instance can count on being the owner
	 */
	boolean mayCall() {
		if (!this.listener.mayRun()) {
			end();
		}
		return !hasEnded();
	}

	boolean hasEnded() {
		return this.ended.getCount() == 0;
	}

	/**
	 * Tells whether the partitions can go.
	 * @return whether it has ended and no call is in progress or can start
	 */
	boolean isOver() {
		return hasEnded() && this.caller == null;
	}

	void end() {
		this.ended.countDown();
		Cursor cursor = this.cursor;
		if (cursor != null) {
			cursor.cancel();
		}
	}

	void endBefore(Obstacle obstacle) {
		this.obstacle = obstacle;
		end();
	}

	void fenced() {
		if (!hasEnded()) {
			logger.info("{} no longer runs here: it was taken over, moved or deleted", this);
		}
		end();
	}

	/**
	 * Ends, and waits until a call that is just starting has started.
	 */
	void close() {
		end();
		Cursor cursor = this.cursor;
		if (cursor != null) {
			cursor.close();
		}
	}

	/**
	 * Waits before another attempt, but not past the claim's end.
	 * @param duration how long
	 */
	void pause(Duration duration) {
		try {
			if (this.ended.await(duration.toNanos(), TimeUnit.NANOSECONDS)) {
				logger.debug("{} ended while it waited to retry", this);
			}
		}
		catch (InterruptedException ex) {
			end();
		}
	}

	@Override
	public String toString() {
		boolean one = this.partitions.size() == 1 && this.listener.isPartitioned();
		return this.listener + (one ? ", partition " + this.partitions.get(0) + "," : "");
	}

}
