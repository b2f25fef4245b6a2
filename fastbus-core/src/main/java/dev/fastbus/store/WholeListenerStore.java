package dev.fastbus.store;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Function;

import dev.fastbus.Member;
import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A {@link DurableStore} that keeps each listener as one {@link ListenerState}, and
 * changes it whole.
 */
public abstract class WholeListenerStore implements DurableStore {

	/**
	 * Changes a listener atomically.
	 * @param <T> the type of the result
	 * @param name its name
	 * @param deadline when to give up
	 * @param change the change, which may be run again on a newer state
	 * @return the result of its last run, or nothing if there is no such listener
	 */
	protected abstract <T> Optional<T> change(String name, Deadline deadline, Function<ListenerState, T> change);

	/**
	 * Reads the clock by which leases end, without waiting.
	 * @return the time
	 */
	protected abstract Instant now();

	/**
	 * Adds what is known of a listener's dead letters.
	 * @param name its name
	 * @param state its state
	 * @param deadline when to give up
	 * @return the entry
	 */
	protected abstract Entry toEntry(String name, ListenerState state, Deadline deadline);

	@Override
	public void declare(String name, int partitions, Deadline deadline) {
		update(name, deadline, (state) -> state.declare(partitions));
	}

	@Override
	public List<Entry> renew(Member member, Map<String, Boolean> accepting, Deadline deadline) {
		List<Entry> entries = new ArrayList<>();
		new TreeMap<>(accepting).forEach((name, accepts) -> change(name, deadline, (state) -> {
			state.renew(member, accepts, now());
			return state;
		}).ifPresent((state) -> entries.add(toEntry(name, state, deadline))));
		return entries;
	}

	@Override
	public void leave(String name, UUID member, Deadline deadline) {
		update(name, deadline, (state) -> state.leave(member));
	}

	@Override
	public List<Partition> claim(ClaimRequest request, Deadline deadline) {
		return change(request.lease().name(), deadline, (state) -> state.claim(request, now())).orElse(List.of());
	}

	@Override
	public void release(String name, Map<Integer, UUID> tokens, @Nullable Obstacle obstacle,
			Map<Integer, Position> saved, Deadline deadline) {
		update(name, deadline, (state) -> state.release(tokens, obstacle, saved, now()));
	}

	@Override
	public Set<Integer> advance(List<Advance> advances, Deadline deadline) {
		return change(advances.get(0).lease().name(), deadline, (state) -> state.advance(advances)).orElse(Set.of());
	}

	@Override
	public boolean repartition(String name, Deadline deadline) {
		return change(name, deadline, (state) -> state.repartition(now())).orElse(false);
	}

	@Override
	public boolean move(String name, Position position, Deadline deadline) {
		return update(name, deadline, (state) -> state.move(position));
	}

	@Override
	public int restart(String name, @Nullable Long skip, Deadline deadline) {
		return change(name, deadline, (state) -> state.restart(skip)).orElse(0);
	}

	@Override
	public boolean setPaused(String name, boolean paused, Deadline deadline) {
		return update(name, deadline, (state) -> state.setPaused(paused));
	}

	@Override
	public @Nullable Entry find(String name, Deadline deadline) {
		return change(name, deadline, (state) -> state).map((state) -> toEntry(name, state, deadline)).orElse(null);
	}

	private boolean update(String name, Deadline deadline, Consumer<ListenerState> update) {
		return change(name, deadline, (state) -> {
			update.accept(state);
			return true;
		}).isPresent();
	}

}
