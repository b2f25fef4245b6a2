package dev.fastbus.receive;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.receive.DurableSettings.Policy;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.ClaimRequest;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Ids;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The partitions of one durable listener that this instance owns. After each renewal it
 * compares them with the stored listener, and claims or ends what it should. Only the
 * lease thread changes it.
 * <p>
 * The rules, which hold whatever any instance believes:
 * <ol>
 * <li>A position moves only under the current token and from the saved position, in the
 * call's transaction if it has one. So each database effect happens once.
 * <li>A key belongs to one partition, which has one cursor. The number of partitions
 * changes only while all stand at one position. So a key's effects are in log order.
 * <li>No partition passes a gap alone: see {@link Barrier}. That it has come to one is
 * recorded under the conditions of the first rule.
 * <li>A partition that stopped on a failure is open to every instance that has not failed
 * on that entry, whatever its {@link Shares share}.
 * </ol>
 */
final class ListenerOwnership {

	private static final Logger logger = LoggerFactory.getLogger(ListenerOwnership.class);

	private final DurableListener listener;

	private final DurableListener.Shared shared;

	// Includes those that have ended and are not yet released.
	private final List<Claim> claims = new CopyOnWriteArrayList<>();

	private final List<PartitionRunner> runners = new ArrayList<>();

	// For each partition, the end of the entry on which this instance used up its
	// attempts.
	private final Map<Integer, Position> gaveUp = new ConcurrentHashMap<>();

	ListenerOwnership(DurableListener listener, DurableListener.Shared shared) {
		this.listener = listener;
		this.shared = shared;
	}

	List<Claim> claims() {
		return this.claims;
	}

	void endAll() {
		this.claims.forEach(Claim::end);
	}

	void gaveUp(Set<Integer> partitions, Position end) {
		partitions.forEach((partition) -> this.gaveUp.put(partition, end));
	}

	void forgetFailures() {
		this.gaveUp.clear();
	}

	boolean hasStopped() {
		return !this.gaveUp.isEmpty();
	}

	boolean gaveUpOn(Partition partition) {
		Obstacle obstacle = partition.obstacle();
		Position end = this.gaveUp.get(partition.number());
		return end != null && obstacle != null && obstacle.failure() != null && end.equals(obstacle.end());
	}

	/**
	 * Saves, in one request, how far the partitions have come past entries that are not
	 * theirs.
	 */
	void checkpoint() {
		List<PartitionRunner> idle = new ArrayList<>();
		Map<Claim, Advance> advances = new LinkedHashMap<>();
		try {
			for (PartitionRunner runner : this.runners) {
				if (runner.claim().beginCheckpoint()) {
					idle.add(runner);
					Advance advance = runner.checkpoint();
					if (advance != null) {
						advances.put(runner.claim(), advance);
					}
					else {
						idle.remove(idle.size() - 1).claim().endCheckpoint();
					}
				}
			}
			if (!advances.isEmpty()) {
				save(advances);
			}
		}
		finally {
			idle.forEach((runner) -> runner.claim().endCheckpoint());
		}
	}

	private void save(Map<Claim, Advance> advances) {
		Set<Integer> saved;
		try {
			saved = this.shared.store().advance(List.copyOf(advances.values()), this.shared.deadline());
		}
		catch (LogException ex) {
			// They may have been saved after all, and then the next calls would be
			// wasted.
			advances.keySet().forEach(Claim::end);
			throw ex;
		}
		advances.forEach((claim, advance) -> {
			if (saved.contains(advance.partition())) {
				claim.advanced(advance.to());
			}
			else {
				claim.fenced();
			}
		});
	}

	/**
	 * Gives the store back the partitions whose last call has returned.
	 * @param lastTry whether to forget them even if that fails, since the lease runs out
	 * @return whether there were any
	 */
	boolean release(boolean lastTry) {
		List<Claim> over = this.claims.stream().filter(Claim::isOver).toList();
		Map<Optional<Obstacle>, Map<Integer, UUID>> byObstacle = new HashMap<>();
		Map<Integer, Position> saved = new HashMap<>();
		for (Claim claim : over) {
			this.listener.reached(claim);
			saved.putAll(claim.savedByPartition());
			for (int partition : claim.partitions()) {
				Obstacle obstacle = claim.moving().contains(partition) ? claim.obstacle() : null;
				byObstacle.computeIfAbsent(Optional.ofNullable(obstacle), (key) -> new HashMap<>())
					.put(partition, claim.token());
			}
		}
		if (lastTry) {
			forget(over);
		}
		byObstacle.forEach((obstacle, tokens) -> this.shared.store()
			.release(this.listener.name(), tokens, obstacle.orElse(null), saved, this.shared.deadline()));
		forget(over);
		return !over.isEmpty();
	}

	private void forget(List<Claim> over) {
		Set<Claim> gone = Set.copyOf(over);
		this.claims.removeAll(gone);
		this.runners.removeIf((runner) -> gone.contains(runner.claim()));
	}

	/**
	 * Ends the claims that the store no longer knows, and releases what it still credits
	 * to this instance without one, as after a lost reply.
	 * @param entry the listener as stored
	 * @param member this instance
	 */
	void reconcile(Entry entry, UUID member) {
		Map<Integer, UUID> orphans = new HashMap<>();
		entry.partitions()
			.stream()
			.filter((each) -> member.equals(each.owner()))
			.forEach((each) -> orphans.put(each.number(), each.token()));
		Set<Integer> claimed = new HashSet<>();
		for (Claim claim : this.claims) {
			claimed.addAll(claim.partitions());
			for (int partition : claim.partitions()) {
				if (!orphans.remove(partition, claim.token())) {
					claim.fenced();
				}
			}
		}
		this.gaveUp.keySet()
			.removeIf((number) -> !claimed.contains(number)
					&& (number >= entry.partitions().size() || !gaveUpOn(entry.partitions().get(number))));
		if (!orphans.isEmpty()) {
			this.shared.store().release(entry.name(), orphans, null, Map.of(), this.shared.deadline());
		}
	}

	/**
	 * Moves towards what this instance should own.
	 * @param entry the listener as stored
	 * @param member this instance
	 * @param share how many partitions it should own
	 * @return whether it waits for another instance, or for its own partitions to arrive
	 */
	boolean steer(Entry entry, UUID member, int share) {
		if (entry.paused()) {
			endAll();
			return false;
		}
		Barrier barrier = currentBarrier(entry);
		if (barrier != null && barrier.holdsAll(entry.partitions())) {
			cross(barrier, entry, member);
			return true;
		}
		Position limit = (barrier != null) ? barrier.position() : null;
		this.runners.forEach((runner) -> runner.limitTo(limit));
		List<PartitionRunner> running = this.runners.stream().filter((runner) -> !runner.claim().hasEnded()).toList();
		shed(entry, running, running.size() - share);
		run(entry, member, choose(entry, barrier, share - running.size()), limit);
		this.runners.forEach((runner) -> runner.retry(entry.retries()));
		retryWhereStopped(entry, member, barrier);
		return barrier != null || this.runners.size() != share;
	}

	// A claim that outlived a failover can leave a position from the lost history. The
	// partitions would never meet there, so they run on, and that one finds its reset.
	private @Nullable Barrier currentBarrier(Entry entry) {
		Barrier barrier = Barrier.of(entry);
		return (barrier != null && barrier.restsOn(entry.partitions()).anyMatch(this.listener::isInLostHistory)) ? null
				: barrier;
	}

	// One that is between calls goes first. One that another instance failed on stays.
	private static void shed(Entry entry, List<PartitionRunner> running, int excess) {
		Map<Boolean, List<PartitionRunner>> byIdle = running.stream()
			.filter((runner) -> entry.partitions().get(runner.number()).failure() == null)
			.collect(Collectors.partitioningBy((runner) -> runner.claim().caller() == null));
		Stream.of(true, false)
			.flatMap((idle) -> byIdle.getOrDefault(idle, List.of()).stream())
			.limit(Math.max(0, excess))
			.forEach((runner) -> runner.claim().end());
	}

	private Stream<Partition> free(Entry entry, @Nullable Barrier barrier) {
		// A fenced call may still be running here, and two calls would share its keys.
		Set<Integer> busy = this.claims.stream()
			.flatMap((claim) -> claim.partitions().stream())
			.collect(Collectors.toSet());
		return entry.partitions()
			.stream()
			.filter((each) -> !each.owned() && !busy.contains(each.number())
					&& (barrier == null || !barrier.isReachedBy(each)));
	}

	// Retrying its dead letters may be just what a stopped listener needs.
	private void retryWhereStopped(Entry entry, UUID member, @Nullable Barrier barrier) {
		int partitions = entry.partitions().size();
		Set<Integer> asked = entry.retries()
			.stream()
			.map((request) -> Keys.partition(request.keyHash(), partitions))
			.collect(Collectors.toSet());
		List<Partition> wanted = free(entry, barrier).filter((each) -> asked.contains(each.number()) && gaveUpOn(each))
			.toList();
		if (wanted.isEmpty()) {
			return;
		}
		Lease lease = newLease();
		for (Partition partition : claim(lease, member, wanted, this.shared.subscriptions().head())) {
			PartitionRunner runner = newRunner(lease, partition, partitions);
			begin(runner.claim(), () -> runner.retryOnly(entry.retries()));
		}
	}

	private PartitionRunner newRunner(Lease lease, Partition partition, int partitions) {
		return new PartitionRunner(this.listener,
				new Claim(this.listener, lease, List.of(partition), List.of(partition)),
				this.listener.selection(partition.number(), partitions), policy());
	}

	private List<Partition> choose(Entry entry, @Nullable Barrier barrier, int room) {
		List<Partition> free = free(entry, barrier).filter((each) -> !gaveUpOn(each))
			.collect(Collectors.toCollection(ArrayList::new));
		// Other instances are choosing from the same list.
		Collections.shuffle(free);
		// Suspects go one at a time, so that the next crash is counted against the right
		// one.
		boolean trying = this.claims.stream()
			.anyMatch((claim) -> claim.crashes() >= ListenerCalls.SUSPICIOUS_CRASHES && claim.isInFirstLease());
		List<Partition> chosen = new ArrayList<>();
		for (Partition partition : free) {
			boolean suspect = partition.crashes() >= ListenerCalls.SUSPICIOUS_CRASHES;
			if ((chosen.size() < room || partition.failure() != null) && !(suspect && trying)) {
				chosen.add(partition);
				trying |= suspect;
			}
		}
		return chosen;
	}

	private void run(Entry entry, UUID member, List<Partition> wanted, @Nullable Position limit) {
		if (wanted.isEmpty()) {
			return;
		}
		Position head = this.shared.subscriptions().head();
		Lease lease = newLease();
		List<Partition> taken = claim(lease, member, wanted, head);
		for (Partition partition : taken) {
			PartitionRunner runner = newRunner(lease, partition, entry.partitions().size());
			this.gaveUp.remove(partition.number());
			this.runners.add(runner);
			begin(runner.claim(), () -> {
				runner.limitTo(limit);
				runner.begin(head);
			});
		}
		if (entry.partitions().size() == 1 && !taken.isEmpty()) {
			logger.info("{} runs here, after sequence {}", this.listener, taken.get(0).position().sequence());
		}
		else if (!taken.isEmpty()) {
			logger.info("{} runs the partitions {} here", this.listener,
					taken.stream().map(Partition::number).toList());
		}
	}

	private void cross(Barrier barrier, Entry entry, UUID member) {
		if (barrier.gap() == null) {
			if (this.shared.store().repartition(entry.name(), this.shared.deadline())) {
				logger.info("{} goes from {} to {} partitions, after sequence {}", this.listener,
						entry.partitions().size(), entry.declared(), barrier.position().sequence());
				this.shared.wake().run();
			}
		}
		else if (entry.partitions()
			.stream()
			.noneMatch((partition) -> barrier.moves(partition) && gaveUpOn(partition))) {
			handleGap(barrier, entry, member);
		}
	}

	private void handleGap(Barrier barrier, Entry entry, UUID member) {
		Lease lease = newLease();
		List<Partition> taken = claim(lease, member, entry.partitions(), this.shared.subscriptions().head());
		List<Partition> moving = taken.stream().filter(barrier::moves).toList();
		// Otherwise another instance came between. The next round releases what was
		// taken.
		if (taken.size() == entry.partitions().size() && taken.stream().allMatch(barrier::isReachedBy)
				&& taken.stream().anyMatch((each) -> Objects.equals(each.gap(), barrier.gap()))) {
			Claim claim = new Claim(this.listener, lease, taken, moving);
			ListenerCalls calls = new ListenerCalls(this.listener, claim, policy(), true);
			Gap gap = barrier.gapAfter(claim.saved());
			this.shared.subscriptions().observer().gap(gap.reason());
			begin(claim, () -> this.shared.subscriptions().execute(() -> claim.run(() -> {
				calls.deliver(gap);
				claim.end();
			})));
		}
	}

	private void begin(Claim claim, Runnable start) {
		this.claims.add(claim);
		boolean started = false;
		try {
			start.run();
			started = true;
		}
		finally {
			if (!started) {
				claim.end();
			}
		}
	}

	private List<Partition> claim(Lease lease, UUID member, List<Partition> wanted, Position head) {
		Map<Integer, UUID> seen = wanted.stream().collect(Collectors.toMap(Partition::number, Partition::token));
		return this.shared.store()
			.claim(new ClaimRequest(lease, member, this.listener.pattern().toString(), seen, head.sequence()),
					this.shared.deadline());
	}

	private Lease newLease() {
		return new Lease(this.listener.name(), Ids.fresh(), this.shared.settings().lease());
	}

	private Policy policy() {
		return this.shared.settings().policies().apply(this.listener.name());
	}

}
