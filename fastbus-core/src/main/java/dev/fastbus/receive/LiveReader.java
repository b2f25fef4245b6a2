package dev.fastbus.receive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Predicate;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * Follows the head of the log on one thread while there are cursors, fills the
 * {@link RecentBatches} and tells the cursors after every read.
 */
final class LiveReader {

	private final LogReader log;

	private final ReceiveSettings settings;

	private final RecentBatches recent;

	// One that joins during a walk may be missed, but has yet to take its first turn.
	private final Set<Cursor> cursors = new ConcurrentSkipListSet<>(Comparator.comparingLong(Cursor::ordinal));

	private final Interests interests = new Interests();

	private final List<Tap> taps = new CopyOnWriteArrayList<>();

	private final Runnable everyRound;

	private final FailureTracker failures = new FailureTracker("Reading new messages");

	// Ending a watch can wait for the log's thread, which cursors must not.
	private final Object watchLock = new Object();

	private final AtomicLong rounds = new AtomicLong();

	// Includes threads that have been relieved but have not ended yet.
	private final List<Thread> threads = new ArrayList<>();

	private volatile @Nullable Loop current;

	private LogReader.@Nullable Watch watch;

	private volatile @Nullable LogRange range;

	private boolean paused;

	LiveReader(LogReader log, ReceiveSettings settings, Runnable everyRound) {
		this.everyRound = everyRound;
		this.log = log;
		this.settings = settings;
		this.recent = new RecentBatches(settings.bufferSize());
	}

	/**
	 * Adds a cursor, and starts reading if it is the first.
	 * @param cursor the cursor
	 * @param head a recent head of the log
	 */
	synchronized void add(Cursor cursor, Position head) {
		if (this.cursors.isEmpty() && this.current == null) {
			this.recent.restart(head);
		}
		this.cursors.add(cursor);
		startIfNeeded();
	}

	void add(Tap tap) {
		this.taps.add(tap);
	}

	void remove(Cursor cursor) {
		this.cursors.remove(cursor);
		if (this.cursors.isEmpty()) {
			hint();
		}
	}

	/**
	 * Asks for a read. A hint during a read causes one more.
	 */
	void hint() {
		Loop loop = this.current;
		if (loop != null) {
			loop.wake();
		}
	}

	/**
	 * Relieves the reading thread. Recent batches are kept.
	 * @return the threads to interrupt and join
	 */
	synchronized List<Thread> pause() {
		this.paused = true;
		relieve();
		return List.copyOf(this.threads);
	}

	synchronized void resume() {
		this.paused = false;
		startIfNeeded();
	}

	Collection<Cursor> cursors() {
		return this.cursors;
	}

	Interests interests() {
		return this.interests;
	}

	RecentBatches recent() {
		return this.recent;
	}

	FailureTracker failures() {
		return this.failures;
	}

	/**
	 * Counts the reads that reached the head.
	 * @return the count so far
	 */
	long rounds() {
		return this.rounds.get();
	}

	@Nullable LogRange range() {
		return this.range;
	}

	private void startIfNeeded() {
		if (!this.paused && this.current == null && !this.cursors.isEmpty()) {
			this.threads.removeIf((old) -> !old.isAlive());
			Loop loop = new Loop("reader", this.failures, ReceiveSettings.BACKOFF, this::step);
			this.threads.add(loop.thread());
			this.current = loop.start();
		}
	}

	private void relieve() {
		Loop loop = this.current;
		this.current = null;
		if (loop != null) {
			loop.stop();
		}
	}

	private @Nullable Duration step() {
		boolean needed = isNeeded();
		watchWhileReading();
		if (!needed) {
			return null;
		}
		this.everyRound.run();
		return read() ? this.settings.pollInterval() : Duration.ZERO;
	}

	private synchronized boolean isNeeded() {
		if (isCurrent() && this.cursors.isEmpty()) {
			this.recent.restart(this.recent.end());
			this.failures.reset();
			this.current = null;
		}
		return isCurrent();
	}

	private boolean isCurrent() {
		Loop loop = this.current;
		return loop != null && loop.isCurrentThread();
	}

	/**
	 * Begins or ends the log's hints, by whether a thread reads.
	 */
	void watchWhileReading() {
		synchronized (this.watchLock) {
			boolean reading = this.current != null;
			if (reading && this.watch == null) {
				this.watch = this.log.watch(this::hint);
			}
			else if (!reading && this.watch != null) {
				this.watch.close();
				this.watch = null;
			}
		}
	}

	private boolean read() {
		List<BiConsumer<Position, List<IndexedBatch>>> told = this.taps.stream().map(Tap::beforeRead).toList();
		Position from = this.recent.end();
		Interests.Fetch fetch = this.interests.nextFetch();
		// No batch is skipped, so that the recent ones know every position.
		Page page = this.log.read(new Read(from, Long.MAX_VALUE, ChannelPattern.EVERYTHING, this.settings.pageSize(),
				true, fetch.wanted()), Deadline.after(this.settings.readTimeout()));
		List<IndexedBatch> batches = page.batches()
			.stream()
			.map((batch) -> new IndexedBatch(batch, fetch.number()))
			.toList();
		boolean intact = page.continuity() == Page.Continuity.INTACT;
		Position head = page.range().head();
		Position to = intact ? page.end() : head;
		synchronized (this) {
			if (!isCurrent()) {
				return false;
			}
			if (intact) {
				this.recent.append(batches, to);
			}
			else {
				// Each cursor then misses its position here, and learns its own gap from
				// the
				// table.
				this.recent.restart(to);
			}
		}
		this.range = page.range();
		this.failures.succeeded();
		boolean atHead = to.sequence() >= head.sequence();
		if (atHead) {
			this.rounds.incrementAndGet();
		}
		Predicate<Cursor> concerned = intact ? concernedBy(fetch, batches) : (cursor) -> true;
		for (Cursor cursor : this.cursors) {
			cursor.readerMoved(from, to, concerned);
		}
		told.forEach((tap) -> tap.accept(head, batches));
		return atHead;
	}

	private Predicate<Cursor> concernedBy(Interests.Fetch fetch, List<IndexedBatch> batches) {
		Predicate<Interests.Interest> concerned = this.interests.concernedBy(fetch, batches);
		return (cursor) -> concerned.test(cursor.interest()) && (!cursor.selection().isPartitioned() || batches.stream()
			.anyMatch((batch) -> !batch.serves(cursor.interest()) || batch.mayConcernPartition(cursor.selection())));
	}

	/**
	 * Hears of each read on the reader's thread, and must be quick.
	 */
	interface Tap {

		/**
		 * Hears that a read is about to begin.
		 * @return gets the log's head and the new batches, once the cursors have been
		 * told
		 */
		BiConsumer<Position, List<IndexedBatch>> beforeRead();

	}

}
