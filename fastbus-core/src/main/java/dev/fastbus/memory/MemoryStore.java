package dev.fastbus.memory;

import java.util.function.Consumer;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.Store;

/**
 * A store for tests. Its messages reach no other process, and end with this one.
 */
public final class MemoryStore implements Store {

	private final SentMessages sent;

	private final MemoryLog log;

	private final DurableStore durable;

	private final MemberStore members;

	private final LogIdentity identity = LogIdentity.random();

	/**
	 * Creates an empty store.
	 * @param maxBytes the size past which it trims its oldest messages
	 */
	public MemoryStore(long maxBytes) {
		if (maxBytes < 1) {
			throw new InvalidSettingException("memory.max-size", maxBytes, "It must be 1B or more.");
		}
		this.sent = new SentMessages(maxBytes);
		this.log = new MemoryLog(maxBytes, this.sent::add);
		this.durable = new MemoryDurableStore(this.log);
		this.members = new MemoryMembers(this.log);
	}

	@Override
	public MemoryLog log() {
		return this.log;
	}

	@Override
	public LogHistory history() {
		return this.log;
	}

	@Override
	public LogTrimmer trimmer() {
		return this.log;
	}

	@Override
	public DurableStore durable() {
		return this.durable;
	}

	@Override
	public MemberStore members() {
		return this.members;
	}

	@Override
	public LogIdentity identity() {
		return this.identity;
	}

	/**
	 * Returns the record that {@code TestBus} lists. Not public API.
	 * @return what the log has stored
	 */
	public SentMessages sent() {
		return this.sent;
	}

	@Override
	public void start(Consumer<Object> events) {
		// It has no connection or thread.
	}

	@Override
	public void stop() {
		// What it holds must outlast a restart of the bus.
	}

}
