package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Lets instances write to the log, or to one key, in turn. Left to compare-and-set alone,
 * the last winner would win again, since it is the first to know the new offset, and each
 * loser would send its write in vain. So while others write, an instance draws a ticket
 * above all that it has heard of, and waits for the lower ones. Two that go at once are
 * still safe.
 */
final class WriteQueue {

	private static final Duration LEAST_PATIENCE = Duration.ofMillis(250);

	private static final Duration MOST_PATIENCE = Duration.ofSeconds(1);

	private static final Duration COMPANY_LASTS = Duration.ofSeconds(3);

	private static final int MAX_WAITING = 10_000;

	private static final Comparator<Waiter> ORDER = Comparator.comparingLong(Waiter::ticket)
		.thenComparingLong(Waiter::instance);

	private final News news;

	private final String topic;

	private final ReentrantLock threads = new ReentrantLock(true);

	private final Map<Long, Waiter> waiting = new HashMap<>();

	private long highestTicket;

	private @Nullable Waiter own;

	private Deadline companyUntil = Deadline.after(Duration.ZERO);

	// When the front of the queue last changed. What happens behind a dead instance must
	// not renew its time.
	private long movedAt = System.nanoTime();

	private boolean hadTurn;

	private long turnBeganAt;

	private Duration patience = LEAST_PATIENCE;

	private @Nullable LogRecord appended;

	WriteQueue(News news, String topic) {
		this.news = news;
		this.topic = topic;
	}

	/** Runs writes while nobody else in this process does, and in its turn. */
	<T extends @Nullable Object> T inTurn(Deadline deadline, Supplier<T> work) {
		if (this.threads.isHeldByCurrentThread()) {
			return work.get();
		}
		Deadline latestStart = latestStart(deadline);
		return Failures.holding(this.threads, latestStart, () -> {
			try {
				await(false, latestStart);
				return work.get();
			}
			finally {
				leave();
			}
		});
	}

	// A write that is sent with no time left for its answer ends in doubt.
	private static Deadline latestStart(Deadline deadline) {
		return Deadline.after(deadline.remaining().multipliedBy(2).dividedBy(3));
	}

	/** Waits for a turn after all, since another instance has just got in first. */
	void lost(Deadline deadline) {
		await(true, latestStart(deadline));
	}

	/** Has the end of the turn tell the others of a record. */
	synchronized void announce(LogRecord record) {
		this.appended = record;
	}

	private synchronized void await(boolean lost, Deadline end) {
		if (this.own == null && (lost || !this.companyUntil.hasPassed())) {
			this.own = new Waiter(this.news.self(), ++this.highestTicket, this.patience, System.nanoTime());
			this.news.tellWant(this.topic, this.highestTicket, this.patience);
		}
		Waiter own = this.own;
		while (own != null && !this.waiting.isEmpty()) {
			Waiter first = Collections.min(this.waiting.values(), ORDER);
			if (ORDER.compare(own, first) < 0) {
				break;
			}
			if (end.hasPassed()) {
				throw Failures.unsent("timed out behind other instances' writes to JetStream");
			}
			waitFor(first, end);
		}
		if (!lost) {
			this.turnBeganAt = System.nanoTime();
			this.hadTurn = true;
		}
	}

	private void waitFor(Waiter first, Deadline end) {
		long now = System.nanoTime();
		long left = first.patience().toNanos() - Math.min(now - this.movedAt, now - first.heardAt());
		if (left <= 0) {
			// It may have died or frozen.
			this.waiting.remove(first.instance());
			this.movedAt = now;
			return;
		}
		try {
			TimeUnit.NANOSECONDS.timedWait(this, Math.min(left, end.remainingNanos()));
		}
		catch (InterruptedException ex) {
			throw Failures.interrupted();
		}
	}

	private synchronized void leave() {
		if (this.own != null || this.appended != null) {
			this.news.tellDone(this.topic, this.appended);
		}
		this.appended = null;
		this.own = null;
		if (this.hadTurn) {
			this.movedAt = System.nanoTime();
			// An instance that is far from the server asks the others to wait longer.
			this.patience = bounded(Duration.ofNanos(this.movedAt - this.turnBeganAt).multipliedBy(2));
		}
		this.hadTurn = false;
	}

	synchronized void wants(long instance, long ticket, Duration patience) {
		if (this.waiting.size() >= MAX_WAITING) {
			this.waiting.clear();
		}
		this.waiting.put(instance, new Waiter(instance, ticket, bounded(patience), System.nanoTime()));
		this.highestTicket = Math.max(this.highestTicket, ticket);
		this.companyUntil = Deadline.after(COMPANY_LASTS);
	}

	synchronized void done(long instance) {
		Waiter gone = this.waiting.remove(instance);
		if (gone != null && this.waiting.values().stream().allMatch((other) -> ORDER.compare(gone, other) < 0)) {
			this.movedAt = System.nanoTime();
		}
		this.companyUntil = Deadline.after(COMPANY_LASTS);
		notifyAll();
	}

	private static Duration bounded(Duration patience) {
		return Collections.max(List.of(LEAST_PATIENCE, Collections.min(List.of(patience, MOST_PATIENCE))));
	}

	private record Waiter(long instance, long ticket, Duration patience, long heardAt) {
	}

}
