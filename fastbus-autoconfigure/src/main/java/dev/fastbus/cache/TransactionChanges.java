package dev.fastbus.cache;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Predicate;

import dev.fastbus.store.LogMessage;
import dev.fastbus.transaction.OpenTransaction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one transaction does to the caches, which only its own thread sees until it ends.
 * Its values are kept if it commits. Its evictions take effect either way, since the
 * write that they are for need not be part of it.
 */
final class TransactionChanges implements OpenTransaction.Participant {

	private static final Logger logger = LoggerFactory.getLogger(TransactionChanges.class);

	private final CacheLink link;

	private final Map<LocalCache, Changes> changes = new LinkedHashMap<>();

	private OptionalLong serial = OptionalLong.empty();

	private boolean unstaged;

	private TransactionChanges(CacheLink link) {
		this.link = link;
	}

	static TransactionChanges of(OpenTransaction transaction, CacheLink link) {
		if (transaction.participant() instanceof TransactionChanges changes) {
			return changes;
		}
		TransactionChanges changes = new TransactionChanges(link);
		transaction.enlist(changes);
		return changes;
	}

	// JTA may end a transaction on another thread.
	synchronized void evict(LocalCache cache, Consumer<Changes> eviction) {
		eviction.accept(to(cache));
		this.unstaged = true;
	}

	synchronized void keep(LocalCache cache, Object key, Changes.Value value) {
		to(cache).keep(key, value, cache.maxHeldValues());
	}

	synchronized Changes.@Nullable Value valueOf(LocalCache cache, Object key) {
		return to(cache).values().get(key);
	}

	synchronized boolean hides(LocalCache cache, Object key) {
		return to(cache).hides(key);
	}

	private Changes to(LocalCache cache) {
		return this.changes.computeIfAbsent(cache, (same) -> new Changes());
	}

	@Override
	public synchronized boolean hasSomethingToSend() {
		return this.unstaged || this.serial.isPresent();
	}

	@Override
	public synchronized void partlyRolledBack() {
		this.changes.values().forEach(Changes::dropValues);
	}

	@Override
	public void aboutToCommit(Predicate<LogMessage> stage) {
		if (this.unstaged && this.serial.isEmpty()) {
			this.serial = this.link.stage(this.changes, stage);
			this.unstaged = this.serial.isEmpty();
		}
	}

	@Override
	public synchronized void ended(boolean committed) {
		if (!committed) {
			partlyRolledBack();
		}
		this.link.together(hasSomethingToSend() ? this.changes.size() : 0, () -> this.changes.forEach(this::apply));
		this.serial.ifPresent((staged) -> this.link.ended(staged, committed));
		if (this.unstaged || !committed) {
			this.link.send(this.changes);
		}
	}

	private void apply(LocalCache cache, Changes changes) {
		try {
			this.link.apply(cache, changes);
		}
		catch (RuntimeException ex) {
			logger.error("The cache '{}' failed at the end of a transaction", cache.target().getName(), ex);
		}
	}

}
