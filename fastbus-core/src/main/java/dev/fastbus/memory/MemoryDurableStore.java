package dev.fastbus.memory;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

import dev.fastbus.Position;
import dev.fastbus.store.DeadLetterStore;
import dev.fastbus.store.ListenerState;
import dev.fastbus.store.WholeListenerStore;
import dev.fastbus.support.Deadline;

/**
 * Durable listeners' partitions on the heap. It shares its log's outages.
 */
final class MemoryDurableStore extends WholeListenerStore {

	private final MemoryLog log;

	private final Map<String, ListenerState> listeners = new TreeMap<>();

	private final MemoryDeadLetters deadLetters;

	MemoryDurableStore(MemoryLog log) {
		this.log = log;
		this.deadLetters = new MemoryDeadLetters(log, this);
	}

	@Override
	public synchronized void create(String name, String pattern, Position position, Deadline deadline) {
		this.log.requireUsable(deadline);
		this.listeners.computeIfAbsent(name, (key) -> new ListenerState(pattern, position));
	}

	@Override
	protected synchronized <T> Optional<T> change(String name, Deadline deadline, Function<ListenerState, T> change) {
		this.log.requireUsable(deadline);
		return Optional.ofNullable(this.listeners.get(name)).map(change);
	}

	@Override
	protected Instant now() {
		return this.log.steadyTime();
	}

	@Override
	protected synchronized Entry toEntry(String name, ListenerState state, Deadline deadline) {
		return state.toEntry(name, this.deadLetters.count(name), this.deadLetters.retries(name), now());
	}

	@Override
	public synchronized boolean delete(String name, Deadline deadline) {
		this.log.requireUsable(deadline);
		this.deadLetters.deleteAll(name);
		return this.listeners.remove(name) != null;
	}

	@Override
	public synchronized List<Entry> list(Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.listeners.entrySet()
			.stream()
			.map((listener) -> toEntry(listener.getKey(), listener.getValue(), deadline))
			.toList();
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

}
