package dev.fastbus.campaign.worker;

import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

import dev.fastbus.FastbusException;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Journal;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Prices;
import org.jspecify.annotations.Nullable;

import org.springframework.cache.Cache;
import org.springframework.dao.DataAccessException;
import org.springframework.transaction.TransactionException;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Two threads that read cached prices, and one that changes them in transactions. Loads
 * dawdle and writes come in pairs, so that evictions overtake loads.
 */
final class CacheLoad {

	private final CachedPrices prices;

	private final TransactionTemplate transactions;

	private final Journal journal;

	private final int life;

	private final @Nullable Cache sabotaged;

	private final BooleanSupplier unannounced;

	private final List<Thread> threads;

	private int writes;

	private volatile boolean stopping;

	/**
	 * Creates the load.
	 * @param sabotaged if given, each load reaches this cache as one that has just begun
	 * @param unannounced tells whether the others have stopped waiting for its evictions
	 */
	CacheLoad(CachedPrices prices, TransactionTemplate transactions, LifeFiles files, long seed,
			@Nullable Cache sabotaged, BooleanSupplier unannounced) {
		this.unannounced = unannounced;
		this.prices = prices;
		this.transactions = transactions;
		this.journal = new Journal(files.cache());
		this.life = files.life();
		this.sabotaged = sabotaged;
		SplittableRandom seeds = new SplittableRandom(seed ^ files.life());
		this.threads = List.of(thread(this::read, seeds.split()), thread(this::read, seeds.split()),
				thread(this::write, seeds.split()));
	}

	void start() {
		this.threads.forEach(Thread::start);
	}

	void stop() throws InterruptedException {
		this.stopping = true;
		for (Thread thread : this.threads) {
			thread.join();
		}
	}

	private Thread thread(Consumer<SplittableRandom> step, SplittableRandom random) {
		return new Thread(() -> {
			while (!this.stopping) {
				try {
					step.accept(random);
				}
				catch (DataAccessException | TransactionException | FastbusException ex) {
					pause(50);
				}
			}
		}, "cache");
	}

	private void read(SplittableRandom random) {
		int key = random.nextInt(Prices.KEYS);
		AtomicBoolean loaded = new AtomicBoolean();
		Runnable afterRead = () -> {
			loaded.set(true);
			pause(random.nextInt(120));
		};
		long began = System.nanoTime();
		long value = (this.sabotaged != null) ? getUnguarded(this.sabotaged, key, afterRead)
				: random.nextBoolean() ? this.prices.get(key, afterRead) : this.prices.getSync(key, afterRead);
		record(loaded.get() ? Event.Kind.CACHE_MISS : Event.Kind.CACHE_HIT, value, began);
		pause(10);
	}

	private long getUnguarded(Cache cache, int key, Runnable afterRead) {
		Long cached = cache.get(key, Long.class);
		long value = (cached != null) ? cached : this.prices.read(key, afterRead);
		if (cached == null) {
			cache.get(key, () -> value);
		}
		return value;
	}

	private void write(SplittableRandom random) {
		int key = random.nextInt(Prices.KEYS);
		for (int pause : List.of(random.nextInt(20, 100), random.nextInt(500, 1_500))) {
			long value = Prices.value(this.life, ++this.writes, key);
			boolean commits = random.nextInt(5) > 0;
			long began = System.nanoTime();
			this.transactions.executeWithoutResult((transaction) -> {
				if (random.nextBoolean()) {
					this.prices.put(key, value);
				}
				else {
					this.prices.set(key, value);
					this.prices.get(key, () -> {
					});
				}
				if (!commits) {
					transaction.setRollbackOnly();
				}
			});
			if (commits && this.unannounced.getAsBoolean()) {
				record(Event.Kind.CACHE_LAPSED, value, began);
			}
			record(commits ? Event.Kind.CACHE_WRITE : Event.Kind.CACHE_UNDONE, value, began);
			pause(pause);
		}
	}

	private void record(Event.Kind kind, long value, long began) {
		this.journal.record(new Event(kind, value, began, System.nanoTime(), 1));
	}

	private static void pause(int millis) {
		Load.pause(Duration.ofMillis(millis).toNanos());
	}

}
