package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Lets instances append in turn. Left to compare-and-set alone, the last winner would win
 * again, since it is the first to know the new offset, and each loser would send its
 * batch in vain. So while others write, an instance draws a ticket above all that it has
 * heard of, and waits for the lower ones. Two that go at once are still safe.
 */
final class AppendQueue {

	private static final Duration LEAST_PATIENCE = Duration.ofMillis(100);

	private static final Duration MOST_PATIENCE = Duration.ofSeconds(1);

	private static final Duration COMPANY_LASTS = Duration.ofSeconds(1);

	private static final int MAX_WAITING = 10_000;

	private static final Comparator<Waiter> ORDER = Comparator.comparingLong(Waiter::ticket)
		.thenComparingLong(Waiter::instance);

	private final News news;

	private final Map<Long, Waiter> waiting = new HashMap<>();

	private long highestTicket;

	private @Nullable Waiter own;

	private Deadline companyUntil = Deadline.after(Duration.ZERO);

	// When the queue last moved.
	private long movedAt = System.nanoTime();

	private long turnBeganAt;

	private Duration patience = LEAST_PATIENCE;

	AppendQueue(News news) {
		this.news = news;
	}

	/**
	 * Waits for this instance's turn, for at most half of the time that is left.
	 * @param lost whether another has just got in first
	 */
	synchronized void await(boolean lost, Deadline deadline) {
		if (this.own == null && (lost || !this.companyUntil.hasPassed())) {
			this.own = new Waiter(this.news.self(), ++this.highestTicket, this.patience, System.nanoTime());
			this.news.tellWant(this.highestTicket, this.patience);
		}
		Waiter own = this.own;
		Deadline end = Deadline.after(deadline.remaining().dividedBy(2));
		while (own != null && !this.waiting.isEmpty() && !end.hasPassed()) {
			Waiter first = Collections.min(this.waiting.values(), ORDER);
			if (ORDER.compare(own, first) < 0) {
				break;
			}
			waitFor(first, end);
		}
		if (!lost) {
			this.turnBeganAt = System.nanoTime();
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

	/** Ends the turn, and tells of the record that it appended. */
	synchronized void leave(@Nullable LogRecord appended) {
		if (this.own != null || appended != null) {
			this.news.tellDone(appended);
		}
		this.own = null;
		this.movedAt = System.nanoTime();
		// An instance that is far from the server asks the others to wait longer.
		this.patience = bounded(Duration.ofNanos(this.movedAt - this.turnBeganAt).multipliedBy(4));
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
		this.waiting.remove(instance);
		this.movedAt = System.nanoTime();
		this.companyUntil = Deadline.after(COMPANY_LASTS);
		notifyAll();
	}

	private static Duration bounded(Duration patience) {
		return Collections.max(List.of(LEAST_PATIENCE, Collections.min(List.of(patience, MOST_PATIENCE))));
	}

	private record Waiter(long instance, long ticket, Duration patience, long heardAt) {
	}

}
