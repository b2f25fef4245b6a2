package dev.fastbus.memory;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.DurableStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Durable listeners' partitions on the heap. It shares its log's outages.
 */
public final class MemoryDurableStore implements DurableStore {

	private final MemoryLog log;

	private final Map<String, Listener> listeners = new TreeMap<>();

	private final MemoryDeadLetters deadLetters;

	public MemoryDurableStore(MemoryLog log) {
		this.log = log;
		this.deadLetters = new MemoryDeadLetters(log, this);
	}

	@Override
	public synchronized void create(String name, String pattern, Position position, Deadline deadline) {
		if (get(name, deadline) == null) {
			this.listeners.put(name, new Listener(name, pattern, position));
		}
	}

	@Override
	public synchronized void declare(String name, int partitions, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener != null) {
			listener.declared = partitions;
		}
	}

	@Override
	public synchronized List<Entry> renew(Member member, Map<String, Boolean> accepting, Deadline deadline) {
		List<Entry> entries = new ArrayList<>();
		new TreeMap<>(accepting).forEach((name, accepts) -> {
			Listener listener = get(name, deadline);
			if (listener != null) {
				listener.members.values().removeIf((each) -> each.expiry().hasPassed());
				listener.members.put(member.id(), new Seat(member, accepts, Deadline.after(member.lease())));
				entries.add(entry(listener));
			}
		});
		return entries;
	}

	@Override
	public synchronized void leave(String name, UUID member, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener != null) {
			listener.members.remove(member);
		}
	}

	@Override
	public synchronized List<Partition> claim(ClaimRequest request, Deadline deadline) {
		Listener listener = get(request.lease().name(), deadline);
		List<Partition> taken = new ArrayList<>();
		if (listener != null && !listener.paused) {
			for (Partition free : listener.withTokens(request.seen())) {
				if (!free.owned()) {
					boolean crashed = free.owner() != null && !request.member().equals(free.owner())
							&& free.position().sequence() != request.head();
					listener.pattern = request.pattern();
					taken.add(listener.put(new Partition(free.number(), free.position(), request.lease().token(),
							request.member(), true, free.crashes() + (crashed ? 1 : 0), free.obstacle())));
				}
			}
		}
		return taken;
	}

	@Override
	public synchronized void release(String name, Map<Integer, UUID> tokens, @Nullable Obstacle obstacle,
			Map<Integer, Position> saved, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener != null) {
			for (Partition held : listener.withTokens(tokens)) {
				listener.put(new Partition(held.number(), held.position(), held.token(), null, false, held.crashes(),
						(obstacle != null && held.position().equals(saved.get(held.number()))) ? obstacle
								: held.obstacle()));
			}
		}
	}

	@Override
	public synchronized Set<Integer> advance(List<Advance> advances, Deadline deadline) {
		Set<Integer> advanced = new HashSet<>();
		for (Advance advance : advances) {
			Listener listener = get(advance.lease().name(), deadline);
			Partition held = (listener != null && advance.partition() < listener.partitions.size())
					? listener.partitions.get(advance.partition()) : null;
			if (listener != null && held != null && held.token().equals(advance.lease().token())
					&& held.position().equals(advance.from())) {
				advanced.add(held.number());
				if (!advance.to().equals(held.position())) {
					listener.put(new Partition(held.number(), advance.to(), held.token(), held.owner(), held.owned(), 0,
							null));
				}
			}
		}
		return advanced;
	}

	@Override
	public synchronized boolean repartition(String name, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener == null || listener.declared == listener.partitions.size()) {
			return false;
		}
		Position position = listener.partitions.get(0).position();
		boolean aligned = listener.current()
			.stream()
			.allMatch((each) -> !each.owned() && each.position().equals(position));
		if (aligned) {
			listener.reset(listener.declared, position);
		}
		return aligned;
	}

	@Override
	public synchronized boolean move(String name, Position position, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener != null) {
			listener.reset(listener.partitions.size(), position);
		}
		return listener != null;
	}

	@Override
	public synchronized int restart(String name, @Nullable Long skip, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener == null) {
			return 0;
		}
		int restarted = 0;
		for (Partition partition : listener.current()) {
			Obstacle obstacle = partition.obstacle();
			Position to = (skip != null && obstacle != null) ? obstacle.end() : partition.position();
			if (partition.failure() != null && to != null && (skip == null || skip == to.sequence())) {
				listener.put(fresh(partition.number(), to));
				restarted++;
			}
		}
		if (restarted > 0) {
			listener.partitions.replaceAll((each) -> (each.owner() != null) ? each
					: new Partition(each.number(), each.position(), each.token(), null, false, 0, each.obstacle()));
		}
		return restarted;
	}

	@Override
	public synchronized boolean setPaused(String name, boolean paused, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener != null) {
			listener.paused = paused;
		}
		return listener != null;
	}

	@Override
	public synchronized boolean delete(String name, Deadline deadline) {
		this.log.requireUsable(deadline);
		this.deadLetters.deleteAll(name);
		return this.listeners.remove(name) != null;
	}

	@Override
	public synchronized @Nullable Entry find(String name, Deadline deadline) {
		Listener listener = get(name, deadline);
		return (listener != null) ? entry(listener) : null;
	}

	@Override
	public synchronized List<Entry> list(Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.listeners.values().stream().map(this::entry).toList();
	}

	@Override
	public List<Backlog> backlogs(Deadline deadline) {
		return list(deadline).stream()
			.map((entry) -> this.log.backlog(entry.name(), entry.position().sequence()))
			.toList();
	}

	@Override
	public DeadLetterStore deadLetters() {
		return this.deadLetters;
	}

	private @Nullable Listener get(String name, Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.listeners.get(name);
	}

	private Entry entry(Listener listener) {
		List<Membership> members = listener.members.values()
			.stream()
			.filter((seat) -> !seat.expiry().hasPassed())
			.sorted(Comparator.comparing((Seat seat) -> seat.member().since())
				.thenComparing((seat) -> seat.member().id()))
			.map((seat) -> new Membership(seat.member().id(), seat.member().label(), seat.accepting()))
			.toList();
		return new Entry(listener.name, listener.pattern, listener.declared, listener.paused, listener.current(),
				members, this.deadLetters.count(listener.name), this.deadLetters.retries(listener.name));
	}

	private static Partition fresh(int number, Position position) {
		return new Partition(number, position, UUID.randomUUID(), null, false, 0, null);
	}

	private record Seat(Member member, boolean accepting, Deadline expiry) {
	}

	private static final class Listener {

		private final String name;

		private final List<Partition> partitions = new ArrayList<>();

		private final Map<UUID, Seat> members = new HashMap<>();

		private String pattern;

		private int declared = 1;

		private boolean paused;

		Listener(String name, String pattern, Position position) {
			this.name = name;
			this.pattern = pattern;
			this.partitions.add(fresh(0, position));
		}

		void reset(int count, Position position) {
			this.partitions.clear();
			for (int number = 0; number < count; number++) {
				this.partitions.add(fresh(number, position));
			}
		}

		Partition put(Partition partition) {
			this.partitions.set(partition.number(), partition);
			return partition;
		}

		List<Partition> withTokens(Map<Integer, UUID> tokens) {
			return current().stream().filter((each) -> each.token().equals(tokens.get(each.number()))).toList();
		}

		List<Partition> current() {
			return this.partitions.stream().map((each) -> {
				Seat seat = this.members.get(each.owner());
				return new Partition(each.number(), each.position(), each.token(), each.owner(),
						seat != null && !seat.expiry().hasPassed(), each.crashes(), each.obstacle());
			}).toList();
		}

	}

}
