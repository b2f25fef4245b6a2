package dev.fastbus.cache;

import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.cluster.InternalChannel;
import dev.fastbus.metrics.CacheMeters;
import dev.fastbus.receive.Freshness;
import dev.fastbus.store.LogMessage;
import dev.fastbus.transaction.SpringTransactions;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Ties this instance's caches to the bus: sends their evictions, applies those of the
 * others, and knows whether the caches may be used.
 */
final class CacheLink implements BroadcastHandler {

	private static final Logger logger = LoggerFactory.getLogger(CacheLink.class);

	private static final int CHECKS_PER_BOUND = 4;

	private final LocalCaches caches;

	private final InternalChannel channel;

	private final SpringTransactions transactions;

	private final CacheMeters meters;

	private final long maxStalenessNanos;

	private final long linkedAt = System.nanoTime();

	private final AtomicLong lastSerial = new AtomicLong();

	// A transaction's own evictions come back. They are applied then only if its end has
	// not been seen, since that would also evict what it has put.
	private final Set<Long> committing = ConcurrentHashMap.newKeySet();

	private final AtomicLong lastInDoubt = new AtomicLong();

	private volatile @Nullable Freshness freshness;

	CacheLink(LocalCaches caches, DefaultBus bus, Duration maxStaleness) {
		this.caches = caches;
		this.channel = bus.internalChannel("caches");
		this.transactions = (SpringTransactions) bus.transactions();
		this.maxStalenessNanos = maxStaleness.toNanos();
		this.meters = bus.meters().caches(this::staleness);
		var unused = this.channel.follow(this).thenAccept((subscription) -> {
			Freshness tracked = bus.cluster()
				.track(this.channel, subscription, maxStaleness.dividedBy(CHECKS_PER_BOUND));
			// What was loaded until now may have missed evictions.
			caches.clearAll();
			this.freshness = tracked;
		});
	}

	SpringTransactions transactions() {
		return this.transactions;
	}

	/**
	 * Tells whether every eviction older than the bound has been applied. It reads the
	 * clock, because the process may just have been frozen.
	 */
	boolean isFresh() {
		Freshness freshness = this.freshness;
		return freshness != null && isWithinBound(freshness.asOf());
	}

	boolean isWithinBound(long nanoTime) {
		return System.nanoTime() - nanoTime < this.maxStalenessNanos;
	}

	void readThrough() {
		this.meters.readThrough();
	}

	private Duration staleness() {
		Freshness freshness = this.freshness;
		return Duration.ofNanos(System.nanoTime() - ((freshness != null) ? freshness.asOf() : this.linkedAt));
	}

	void together(int caches, Runnable evictions) {
		this.caches.times().together(caches, evictions);
	}

	void apply(LocalCache cache, Changes changes) {
		cache.apply(changes);
		if (changes.isCleared()) {
			this.meters.cleared(true);
		}
		this.meters.evicted(true, changes.evicted().size());
	}

	/** Sends the evictions among changes that have been applied here. */
	void send(Map<LocalCache, Changes> changes) {
		Evictions evictions = Evictions.of(Evictions.APPLIED, changes);
		if (!evictions.isEmpty()) {
			this.channel.send(evictions.toBytes());
		}
	}

	/**
	 * Stages a transaction's evictions.
	 * @return the serial for {@link #ended}, unless they could not be staged
	 */
	OptionalLong stage(Map<LocalCache, Changes> changes, Predicate<LogMessage> stage) {
		long serial = this.lastSerial.incrementAndGet();
		if (!stage.test(this.channel.message(Evictions.of(serial, changes).toBytes()))) {
			return OptionalLong.empty();
		}
		this.committing.add(serial);
		return OptionalLong.of(serial);
	}

	/**
	 * Hears that the evictions of a transaction that staged them have been applied here.
	 */
	void ended(long serial, boolean committed) {
		if (!committed) {
			this.lastInDoubt.accumulateAndGet(serial, Math::max);
		}
		this.committing.remove(serial);
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		Evictions evictions = Evictions.parse(message.bytes());
		if (evictions == null) {
			clearAtGap("evictions in a newer format");
		}
		else if (!message.isLocal() || isUnapplied(evictions.serial())) {
			try {
				together(evictions.formsByCache().size(), () -> evictions.formsByCache()
					.forEach((cache, forms) -> forms.forEach((form) -> evict(cache, form))));
			}
			catch (RuntimeException | Error ex) {
				clearAtGap("a failure to evict");
				throw ex;
			}
		}
	}

	private boolean isUnapplied(long serial) {
		return serial != Evictions.APPLIED && (this.committing.contains(serial) || serial <= this.lastInDoubt.get());
	}

	private void evict(long cache, long form) {
		this.caches.evict(cache, form);
		if (form == KeyForms.NONE) {
			this.meters.cleared(false);
		}
		else {
			this.meters.evicted(false, 1);
		}
	}

	@Override
	public void onGap(Gap gap) {
		clearAtGap("a gap (" + gap.reason() + ")");
	}

	private void clearAtGap(String cause) {
		try {
			this.caches.clearAll();
		}
		catch (RuntimeException | Error ex) {
			// The subscription goes on regardless, and would vouch for stale values.
			this.freshness = null;
			logger.error("The caches could not be cleared after {}, and are not used any more", cause);
			throw ex;
		}
		this.meters.clearedAtGap();
		logger.info("Cleared the caches after {}", cause);
	}

}
