package dev.fastbus.store;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.ClaimRequest;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Member;
import dev.fastbus.store.DurableStore.Membership;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;
import dev.fastbus.store.DurableStore.RetryRequest;
import org.jspecify.annotations.Nullable;

/**
 * One durable listener as a single value, with the rules of {@link DurableStore} for
 * changing it. Not thread-safe.
 */
public final class ListenerState {

	private final List<Partition> partitions;

	private final Map<UUID, Seat> seats = new LinkedHashMap<>();

	private String pattern;

	private int declared;

	private boolean paused;

	public ListenerState(String pattern, Position position) {
		this(pattern, 1, false, List.of(fresh(0, position)), List.of());
	}

	public ListenerState(String pattern, int declared, boolean paused, List<Partition> partitions, List<Seat> seats) {
		this.pattern = pattern;
		this.declared = declared;
		this.paused = paused;
		this.partitions = new ArrayList<>(partitions);
		seats.forEach((seat) -> this.seats.put(seat.member().id(), seat));
	}

	public String pattern() {
		return this.pattern;
	}

	public int declared() {
		return this.declared;
	}

	public boolean paused() {
		return this.paused;
	}

	/** Returns the partitions as they are kept: only a time tells which are owned. */
	public List<Partition> partitions() {
		return List.copyOf(this.partitions);
	}

	public List<Seat> seats() {
		return List.copyOf(this.seats.values());
	}

	public Entry toEntry(String name, int deadLetters, List<RetryRequest> retries, Instant now) {
		List<Membership> members = this.seats.values()
			.stream()
			.filter((seat) -> seat.isRunning(now))
			.sorted(Comparator.comparing((Seat seat) -> seat.member().since())
				.thenComparing((seat) -> seat.member().id()))
			.map((seat) -> new Membership(seat.member().id(), seat.member().label(), seat.accepting()))
			.toList();
		return new Entry(name, this.pattern, this.declared, this.paused, current(now), members, deadLetters, retries);
	}

	void declare(int partitions) {
		this.declared = partitions;
	}

	void setPaused(boolean paused) {
		this.paused = paused;
	}

	void renew(Member member, boolean accepting, Instant now) {
		this.seats.values().removeIf((seat) -> !seat.isRunning(now));
		this.seats.put(member.id(), new Seat(member, accepting, now));
	}

	void leave(UUID member) {
		this.seats.remove(member);
	}

	List<Partition> claim(ClaimRequest request, Instant now) {
		List<Partition> taken = new ArrayList<>();
		for (Partition free : withTokens(request.seen(), now)) {
			if (!free.owned() && !this.paused) {
				boolean crashed = free.owner() != null && !request.member().equals(free.owner())
						&& free.position().sequence() != request.head();
				this.pattern = request.pattern();
				taken.add(put(new Partition(free.number(), free.position(), request.lease().token(), request.member(),
						true, free.crashes() + (crashed ? 1 : 0), free.obstacle())));
			}
		}
		return taken;
	}

	void release(Map<Integer, UUID> tokens, @Nullable Obstacle obstacle, Map<Integer, Position> saved, Instant now) {
		for (Partition held : withTokens(tokens, now)) {
			put(new Partition(held.number(), held.position(), held.token(), null, false, held.crashes(),
					(obstacle != null && held.position().equals(saved.get(held.number()))) ? obstacle
							: held.obstacle()));
		}
	}

	Set<Integer> advance(List<Advance> advances) {
		Set<Integer> advanced = new HashSet<>();
		for (Advance advance : advances) {
			Partition held = (advance.partition() < this.partitions.size()) ? this.partitions.get(advance.partition())
					: null;
			if (held != null && held.token().equals(advance.lease().token())
					&& held.position().equals(advance.from())) {
				advanced.add(held.number());
				if (!advance.to().equals(held.position())) {
					put(new Partition(held.number(), advance.to(), held.token(), held.owner(), held.owned(), 0, null));
				}
			}
		}
		return advanced;
	}

	boolean repartition(Instant now) {
		Position position = this.partitions.get(0).position();
		boolean due = this.declared != this.partitions.size()
				&& current(now).stream().allMatch((each) -> !each.owned() && each.position().equals(position));
		if (due) {
			reset(this.declared, position);
		}
		return due;
	}

	void move(Position position) {
		reset(this.partitions.size(), position);
	}

	int restart(@Nullable Long skip) {
		int restarted = 0;
		for (Partition partition : partitions()) {
			Obstacle obstacle = partition.obstacle();
			Position to = (skip != null && obstacle != null) ? obstacle.end() : partition.position();
			if (partition.failure() != null && to != null && (skip == null || skip == to.sequence())) {
				put(fresh(partition.number(), to));
				restarted++;
			}
		}
		if (restarted > 0) {
			this.partitions.replaceAll((each) -> (each.owner() != null) ? each
					: new Partition(each.number(), each.position(), each.token(), null, false, 0, each.obstacle()));
		}
		return restarted;
	}

	private void reset(int count, Position position) {
		this.partitions.clear();
		for (int number = 0; number < count; number++) {
			this.partitions.add(fresh(number, position));
		}
	}

	private Partition put(Partition partition) {
		this.partitions.set(partition.number(), partition);
		return partition;
	}

	private List<Partition> withTokens(Map<Integer, UUID> tokens, Instant now) {
		return current(now).stream().filter((each) -> each.token().equals(tokens.get(each.number()))).toList();
	}

	private List<Partition> current(Instant now) {
		return this.partitions.stream().map((each) -> {
			Seat seat = this.seats.get(each.owner());
			return new Partition(each.number(), each.position(), each.token(), each.owner(),
					seat != null && seat.isRunning(now), each.crashes(), each.obstacle());
		}).toList();
	}

	private static Partition fresh(int number, Position position) {
		return new Partition(number, position, UUID.randomUUID(), null, false, 0, null);
	}

	/**
	 * A member's lease.
	 *
	 * @param member the member
	 * @param accepting whether it wants partitions
	 * @param renewedAt when the lease began, by the store's clock
	 */
	public record Seat(Member member, boolean accepting, Instant renewedAt) {

		private boolean isRunning(Instant now) {
			return MemberTable.isRunning(this.renewedAt, this.renewedAt.plus(this.member.lease()), now);
		}

	}

}
