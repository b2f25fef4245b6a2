package dev.fastbus.receive;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Deadline;

/**
 * Waits until cursors have passed a place in the log. It retries on the caller's thread
 * and within the caller's timeout, so it is no background loop.
 */
final class CatchUp {

	private final LogReader log;

	private final LiveReader reader;

	private final ReceiveSettings settings;

	CatchUp(LogReader log, LiveReader reader, ReceiveSettings settings) {
		this.log = log;
		this.reader = reader;
		this.settings = settings;
	}

	/**
	 * Waits for one cursor to pass the head as it is now, unless it is closed.
	 */
	boolean await(Cursor cursor, Deadline deadline) {
		return retry(() -> !cursor.isClosed()
				&& awaitPassed(cursor, hinted(this.log.range(oneCall(deadline)).head()), new HashSet<>(), deadline),
				deadline);
	}

	/**
	 * Waits for cursors to pass a position, or to be closed.
	 */
	boolean await(List<Cursor> cursors, Position position, Deadline deadline) {
		RecentBatches recent = this.reader.recent();
		if (cursors.stream().allMatch((cursor) -> isPastInMemory(cursor.position(), position))) {
			return true;
		}
		return retry(() -> {
			Position target = recent.holds(position) ? position : hinted(reachable(position, deadline));
			Set<Position> passed = new HashSet<>();
			for (Cursor cursor : cursors) {
				if (!awaitPassed(cursor, target, passed, deadline) && !cursor.isClosed()) {
					return false;
				}
			}
			return true;
		}, deadline);
	}

	/**
	 * Returns the position itself, or the head if the log no longer has its history.
	 */
	Position reachable(Position position, Deadline deadline) {
		Page page = readNothingAfter(position, deadline);
		return (page.continuity() == Page.Continuity.RESET) ? page.range().head() : position;
	}

	private Position hinted(Position target) {
		this.reader.hint();
		return target;
	}

	private static boolean retry(Attempt attempt, Deadline deadline) {
		try {
			for (int attempts = 1; attempts == 1 || !deadline.hasPassed(); attempts++) {
				try {
					return attempt.run();
				}
				catch (LogException ex) {
					if (Thread.currentThread().isInterrupted()) {
						return false;
					}
					TimeUnit.NANOSECONDS
						.sleep(Math.min(ReceiveSettings.BACKOFF.after(attempts).toNanos(), deadline.remainingNanos()));
				}
			}
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
		return false;
	}

	// Most cursors are at the same few positions, and each of those is checked once.
	private boolean awaitPassed(Cursor cursor, Position target, Set<Position> passed, Deadline deadline)
			throws InterruptedException {
		Position reached = cursor.awaitPosition((at) -> at.sequence() >= target.sequence(), deadline);
		while (reached != null && !passed.contains(reached) && !isPastInMemory(reached, target)
				&& !hasPassed(reached, target, deadline)) {
			Position foreign = reached;
			reached = cursor.awaitPosition((at) -> !at.equals(foreign) && at.sequence() >= target.sequence(), deadline);
		}
		if (reached != null) {
			passed.add(reached);
		}
		return reached != null;
	}

	private boolean isPastInMemory(Position position, Position target) {
		return position.sequence() >= target.sequence() && this.reader.recent().holdsBoth(position, target);
	}

	boolean hasPassed(Position position, Position head, Deadline deadline) {
		if (position.sequence() <= head.sequence()) {
			return position.equals(head);
		}
		// A higher number proves nothing if it is from another history: a gap is still to
		// come.
		return readNothingAfter(position, deadline).continuity() != Page.Continuity.RESET;
	}

	private Page readNothingAfter(Position position, Deadline deadline) {
		return this.log.read(new Read(position, 0, ChannelPattern.ALL, 1, false), oneCall(deadline));
	}

	private Deadline oneCall(Deadline deadline) {
		return deadline.earlier(Deadline.after(this.settings.readTimeout()));
	}

	private interface Attempt {

		boolean run() throws InterruptedException;

	}

}
