package dev.fastbus.cache;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.transaction.OpenTransaction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.cache.Cache.ValueWrapper;
import org.springframework.cache.support.SimpleValueWrapper;

/**
 * Reads and changes one cache as the calling thread must see it: through its
 * transactions, and only while the cache is fresh.
 */
final class CacheAccess {

	private static final Logger logger = LoggerFactory.getLogger(CacheAccess.class);

	private final LocalCache cache;

	private final EvictionTimes times;

	private final Supplier<CacheLink> link;

	private final AtomicBoolean warned = new AtomicBoolean();

	/**
	 * Creates the access to a cache.
	 * @param link asked only when the cache is used, which may create the bus
	 */
	CacheAccess(LocalCache cache, EvictionTimes times, Supplier<CacheLink> link) {
		this.cache = cache;
		this.times = times;
		this.link = link;
	}

	LocalCache cache() {
		return this.cache;
	}

	/** Returns the present among the {@link EvictionTimes}. */
	long now() {
		return this.times.now();
	}

	@Nullable ValueWrapper get(Object key) {
		CacheLink link = this.link.get();
		if (!link.isFresh()) {
			link.readThrough();
			return null;
		}
		List<OpenTransaction> open = link.transactions().hasParticipant() ? transactions() : null;
		if (open != null && !open.isEmpty() && open.get(0).participant() instanceof TransactionChanges changes) {
			Changes.Value own = changes.valueOf(this.cache, key);
			if (own != null && !this.cache.isEvictedSince(own.since(), own.form())) {
				return new SimpleValueWrapper(own.value());
			}
			if (changes.hides(this.cache, key)) {
				return null;
			}
		}
		return this.cache.get(key);
	}

	boolean mayHave(Object key) {
		return this.link.get().isFresh() && this.cache.holds(key);
	}

	/** Notes that a load begins. */
	Start beginLoad() {
		List<OpenTransaction> open = transactions();
		OpenTransaction outermost = outermost(open);
		long since = (open != null && open.isEmpty()) ? now() : since(outermost);
		return new Start(this.times.isHalfDone() ? EvictionTimes.NEVER_VALID
				: Math.min(since, sinceOfEntities(outermost != null)), outermost);
	}

	private static @Nullable OpenTransaction outermost(@Nullable List<OpenTransaction> open) {
		return (open != null && !open.isEmpty()) ? open.get(0) : null;
	}

	// A persistence context answers from what it has read before, for as long as it
	// lives.
	private long sinceOfEntities(boolean inTransaction) {
		if (!PersistenceContexts.isOpen()) {
			return Long.MAX_VALUE;
		}
		OptionalLong request = PersistenceContexts.requestBeganAt();
		return request.isPresent() ? this.times.at(request.getAsLong())
				: inTransaction ? Long.MAX_VALUE : EvictionTimes.NEVER_VALID;
	}

	// What a transaction reads may be as old as the transaction.
	private long since(@Nullable OpenTransaction transaction) {
		OptionalLong began = (transaction != null) ? transaction.beganAt() : OptionalLong.empty();
		return began.isPresent() ? this.times.at(began.getAsLong()) : EvictionTimes.NEVER_VALID;
	}

	/** Tells whether a caller that comes now may take the value of a load under way. */
	boolean mayShare(SharedLoads.Load load, long form) {
		CacheLink link = this.link.get();
		return (link.isFresh() || link.isWithinBound(load.nanoTime()))
				&& !this.cache.isEvictedSince(load.since(), form);
	}

	/** Keeps a loaded value, unless an eviction has overtaken it. Nothing is sent. */
	void keep(Object key, @Nullable Object value, Start start) {
		requireAllowed(key, value);
		List<OpenTransaction> open = transactions();
		OpenTransaction outermost = outermost(open);
		// A load that outlives its transaction's thread can't tell whether that commits.
		if (open == null || (start.transaction() != null && !start.transaction().equals(outermost))) {
			return;
		}
		long form = KeyForms.of(key);
		if (outermost != null) {
			TransactionChanges.of(outermost, this.link.get())
				.keep(this.cache, key, new Changes.Value(value, form, Math.min(start.since(), since(outermost))));
		}
		else {
			Changes changes = new Changes();
			changes.keep(key, new Changes.Value(value, form, start.since()), 1);
			this.cache.apply(changes);
		}
	}

	/** Evicts a key everywhere, and keeps its new value here unless that is overtaken. */
	void put(Object key, @Nullable Object value, long began) {
		List<OpenTransaction> open = transactions();
		long since = Math.min(began, sinceOfEntities(outermost(open) != null));
		if (open != null && open.isEmpty() && (value != null || this.cache.allowsNull())) {
			long form = formToSend(key);
			changeNow((changes) -> {
				changes.evict(key, form);
				changes.keep(key, new Changes.Value(value, form, since), 1);
			});
		}
		else {
			evict(key, false);
			keep(key, value, new Start(since, null));
		}
	}

	@Nullable ValueWrapper putIfAbsent(Object key, @Nullable Object value, long since) {
		// Before the lock, which a thread that is making the link needs too.
		var unused = this.link.get();
		return this.cache.exclusively(() -> {
			ValueWrapper found = get(key);
			if (found == null) {
				put(key, value, since);
			}
			return found;
		});
	}

	void evict(Object key, boolean atOnce) {
		long form = formToSend(key);
		evict((changes) -> changes.evict(key, form), atOnce);
	}

	void clear(boolean atOnce) {
		evict(Changes::clear, atOnce);
	}

	// The write may belong to any of the transactions, or have committed without them.
	private void evict(Consumer<Changes> eviction, boolean atOnce) {
		List<OpenTransaction> open = Objects.requireNonNullElse(transactions(), List.of());
		open.forEach((transaction) -> TransactionChanges.of(transaction, this.link.get()).evict(this.cache, eviction));
		if (atOnce || open.isEmpty() || open.get(open.size() - 1).wasInterrupted()) {
			changeNow(eviction);
		}
	}

	private void changeNow(Consumer<Changes> change) {
		CacheLink link = this.link.get();
		Changes changes = new Changes();
		change.accept(changes);
		try {
			link.apply(this.cache, changes);
		}
		finally {
			link.send(Map.of(this.cache, changes));
		}
	}

	// So that the caller gets the cache's own refusal, which a transaction would defer.
	private void requireAllowed(Object key, @Nullable Object value) {
		if (value == null && !this.cache.allowsNull()) {
			this.cache.target().put(key, null);
		}
	}

	private long formToSend(Object key) {
		long form = KeyForms.of(key);
		if (form == KeyForms.NONE && !this.warned.getAndSet(true)) {
			logger.warn("Evicting a key of {} clears the whole cache '{}' on the other instances, which cannot tell "
					+ "what is equal to it. Use keys made of strings, numbers, enums, dates, records and collections.",
					key.getClass(), this.cache.target().getName());
		}
		return form;
	}

	/**
	 * Returns those in effect, or {@code null} if there is one whose end can't be seen.
	 */
	private @Nullable List<OpenTransaction> transactions() {
		try {
			return this.link.get().transactions().inEffect();
		}
		catch (BroadcastRejectedException ex) {
			return null;
		}
	}

	/**
	 * The beginning of a load.
	 *
	 * @param since when it counts as begun, among the {@link EvictionTimes}
	 * @param transaction the transaction whose uncommitted work it may see
	 */
	record Start(long since, @Nullable OpenTransaction transaction) {

		/** Tells whether other threads may have its value at once. */
		boolean isShareable() {
			return this.transaction == null && this.since != EvictionTimes.NEVER_VALID;
		}

	}

}
