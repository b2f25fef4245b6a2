package dev.fastbus.memory;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Durable listeners' positions on the heap. It shares its log's outages.
 */
public final class MemoryDurableStore implements DurableStore {

	private final MemoryLog log;

	private final Map<String, Listener> listeners = new TreeMap<>();

	public MemoryDurableStore(MemoryLog log) {
		this.log = log;
	}

	@Override
	public synchronized void create(String name, String pattern, Position position, Deadline deadline) {
		if (get(name, deadline) == null) {
			this.listeners.put(name, new Listener(name, pattern, position));
		}
	}

	@Override
	public synchronized @Nullable Entry acquire(Lease lease, String pattern, Deadline deadline) {
		Listener listener = get(lease.name(), deadline);
		if (listener != null && listener.expiry.hasPassed()) {
			listener.token = lease.token();
			listener.pattern = pattern;
			listener.expiry = Deadline.after(lease.duration());
			listener.failure = null;
		}
		return (listener != null) ? listener.toEntry() : null;
	}

	@Override
	public synchronized boolean renew(Lease lease, @Nullable String failure, Deadline deadline) {
		Listener listener = get(lease.name(), deadline);
		if (listener == null || !listener.token.equals(lease.token())) {
			return false;
		}
		listener.expiry = Deadline.after(lease.duration());
		listener.failure = failure;
		return true;
	}

	@Override
	public synchronized boolean advance(Advance advance, Deadline deadline) {
		Listener listener = get(advance.lease().name(), deadline);
		if (listener == null || !listener.token.equals(advance.lease().token())
				|| !listener.position.equals(advance.from())) {
			return false;
		}
		listener.position = advance.to();
		return true;
	}

	@Override
	public synchronized boolean move(String name, Position position, Deadline deadline) {
		Listener listener = get(name, deadline);
		if (listener != null) {
			this.listeners.put(name, new Listener(name, listener.pattern, position));
		}
		return listener != null;
	}

	@Override
	public synchronized boolean delete(String name, Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.listeners.remove(name) != null;
	}

	@Override
	public synchronized @Nullable Entry find(String name, Deadline deadline) {
		Listener listener = get(name, deadline);
		return (listener != null) ? listener.toEntry() : null;
	}

	@Override
	public synchronized List<Entry> list(Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.listeners.values().stream().map(Listener::toEntry).toList();
	}

	private @Nullable Listener get(String name, Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.listeners.get(name);
	}

	private static final class Listener {

		private final String name;

		private String pattern;

		private Position position;

		private UUID token = UUID.randomUUID();

		private Deadline expiry = Deadline.after(Duration.ZERO);

		private @Nullable String failure;

		Listener(String name, String pattern, Position position) {
			this.name = name;
			this.pattern = pattern;
			this.position = position;
		}

		Entry toEntry() {
			return new Entry(this.name, this.pattern, this.position, this.token, !this.expiry.hasPassed(),
					this.failure);
		}

	}

}
