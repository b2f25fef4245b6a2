package dev.fastbus.receive;

import java.time.Duration;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import org.jspecify.annotations.Nullable;

/**
 * Reads the table for cursors that {@link RecentBatches} cannot serve. They queue without
 * a thread, so a thousand replays take nothing from live subscriptions. Their pages share
 * one budget. When it is spent, a page that has been held for a while is taken back, and
 * its cursor reads the rest again when its handler returns.
 * <p>
 * The partitions of a listener all need the same pages. So a page read for one is kept
 * for a moment, while there is room, and serves the others.
 */
final class Replays {

	private static final int THREADS = 2;

	private static final Duration GUARANTEED_HOLD = Duration.ofMillis(200);

	static final Duration KEPT_FOR_OTHERS = Duration.ofSeconds(5);

	private final LogReader log;

	private final ReceiveSettings settings;

	private final Workers workers = new Workers("replay", THREADS, () -> {
	});

	private final FailureTracker failures = new FailureTracker("Reading past messages");

	private final AtomicInteger waiting = new AtomicInteger();

	private final IdentityHashMap<ReplayedPage, Hold> held = new IdentityHashMap<>();

	private long heldWeight;

	Replays(LogReader log, ReceiveSettings settings) {
		this.log = log;
		this.settings = settings;
	}

	Workers workers() {
		return this.workers;
	}

	FailureTracker failures() {
		return this.failures;
	}

	/**
	 * Reads the page after a cursor's position, retrying for as long as the cursor is
	 * open.
	 * @param cursor gets the page, and must {@link #release} it
	 */
	void request(Cursor cursor) {
		this.workers.submit(() -> {
			boolean done = cursor.isClosed() || attempt(cursor);
			if (done && this.waiting.decrementAndGet() <= 0) {
				this.failures.reset();
			}
			return !done;
		});
		this.waiting.incrementAndGet();
	}

	synchronized void release(ReplayedPage replayed) {
		Hold hold = this.held.get(replayed);
		if (hold != null) {
			hold.users--;
			notifyAll();
			if (!hold.selection.isPartitioned()) {
				evict(replayed);
			}
		}
	}

	/**
	 * Frees the pages that are kept for other partitions.
	 * @param age how long ago they must have been read
	 */
	synchronized void dropUnused(Duration age) {
		this.held.entrySet()
			.stream()
			.filter((entry) -> entry.getValue().users == 0 && entry.getValue().after(age).hasPassed())
			.map(Map.Entry::getKey)
			.toList()
			.forEach(this::evict);
	}

	private synchronized @Nullable ReplayedPage share(Cursor cursor) {
		for (Map.Entry<ReplayedPage, Hold> entry : this.held.entrySet()) {
			Selection readFor = entry.getValue().selection;
			if (readFor.isPartitioned() && readFor.pattern().equals(cursor.selection().pattern())
					&& entry.getKey().continuesFrom(cursor.position())) {
				entry.getValue().users++;
				return entry.getKey();
			}
		}
		return null;
	}

	private void evict(ReplayedPage replayed) {
		if (this.held.remove(replayed) != null) {
			this.heldWeight -= replayed.weight();
			notifyAll();
			replayed.batches().forEach(IndexedBatch::release);
		}
	}

	private boolean attempt(Cursor cursor) throws InterruptedException {
		ReplayedPage shared = cursor.selection().isPartitioned() ? share(cursor) : null;
		if (shared != null) {
			cursor.fetched(shared);
			return true;
		}
		awaitRoom();
		try {
			Read read = new Read(cursor.position(), Long.MAX_VALUE, cursor.selection().pattern(),
					this.settings.pageSize(), false);
			ReplayedPage replayed = ReplayedPage.of(read.after(),
					this.log.read(read, Deadline.after(this.settings.readTimeout())));
			this.failures.succeeded();
			hold(replayed, cursor.selection());
			cursor.fetched(replayed);
			return true;
		}
		catch (Throwable ex) {
			// Paused here and not by the Loop, which would report to its pool's tracker.
			if (!this.workers.isPaused()) {
				TimeUnit.NANOSECONDS.sleep(ReceiveSettings.BACKOFF.after(this.failures.failed(ex)).toNanos());
			}
			return false;
		}
	}

	private synchronized void hold(ReplayedPage replayed, Selection selection) {
		this.held.put(replayed, new Hold(selection));
		this.heldWeight += replayed.weight();
	}

	private synchronized void awaitRoom() throws InterruptedException {
		while (this.heldWeight >= this.settings.bufferSize()) {
			Map.Entry<ReplayedPage, Hold> oldest = this.held.entrySet()
				.stream()
				.min(Map.Entry.comparingByValue(Hold.EVICTION_ORDER))
				.orElseThrow();
			Deadline guaranteed = oldest.getValue().after(GUARANTEED_HOLD);
			if (oldest.getValue().users == 0 || guaranteed.hasPassed()) {
				evict(oldest.getKey());
			}
			else {
				TimeUnit.NANOSECONDS.timedWait(this, guaranteed.remainingNanos());
			}
		}
	}

	private static final class Hold {

		static final Comparator<Hold> EVICTION_ORDER = Comparator.comparing((Hold hold) -> hold.users > 0)
			.thenComparing((a, b) -> Long.signum(a.readAt - b.readAt));

		private final Selection selection;

		private final long readAt = System.nanoTime();

		private int users = 1;

		Hold(Selection selection) {
			this.selection = selection;
		}

		Deadline after(Duration age) {
			return Deadline.after(age.minusNanos(System.nanoTime() - this.readAt));
		}

	}

	/**
	 * What a cursor has to deliver before it looks at recent batches again.
	 *
	 * @param from the position that it was read after
	 * @param gap a gap that comes first, or {@code null}
	 * @param batches the batches
	 * @param end the position after them
	 * @param weight the heap that they take
	 */
	record ReplayedPage(Position from, @Nullable Gap gap, List<IndexedBatch> batches, Position end, long weight) {

		static ReplayedPage of(Position from, Page page) {
			Position end = page.end();
			Gap gap = switch (page.continuity()) {
				case INTACT -> null;
				case EXPIRED -> new Gap(Gap.Reason.EXPIRED, OptionalLong.of(end.sequence() - from.sequence()), end);
				case RESET -> new Gap(Gap.Reason.LOG_RESET, OptionalLong.empty(), end);
			};
			List<IndexedBatch> batches = page.batches().stream().map(IndexedBatch::new).toList();
			return new ReplayedPage(from, gap, batches, end, batches.stream().mapToLong(IndexedBatch::weight).sum());
		}

		boolean continuesFrom(Position position) {
			return this.gap == null && position.sequence() < this.end.sequence() && (position.equals(this.from)
					|| this.batches.stream().anyMatch((batch) -> batch.contains(position)));
		}

	}

}
