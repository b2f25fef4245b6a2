package dev.fastbus.broadcast;

import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.log.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread runs a {@link WriteLoop}. The writer's thread has the turn except
 * while it waits for its backlog, when a caller may borrow it.
 */
final class Turns implements Backlog {

	private final ReentrantLock turn = new ReentrantLock();

	private final Backlog backlog;

	Turns(Backlog backlog) {
		this.backlog = backlog;
	}

	void run(Runnable writer) {
		this.turn.lock();
		try {
			writer.run();
		}
		finally {
			this.turn.unlock();
		}
	}

	void runIfIdle(Runnable borrower) {
		if (this.turn.tryLock()) {
			try {
				borrower.run();
			}
			finally {
				this.turn.unlock();
			}
		}
	}

	@Override
	@SuppressWarnings("LockNotBeforeTry") // The turn is given up for the wait, not taken.
	public @Nullable Slice take(Limits limits, Deadline deadline) {
		if (deadline.hasPassed()) {
			return this.backlog.take(limits, deadline);
		}
		this.turn.unlock();
		try {
			return this.backlog.take(limits, deadline);
		}
		finally {
			this.turn.lock();
		}
	}

	@Override
	public void wake() {
		this.backlog.wake();
	}

	@Override
	public void settle(List<Unit> units, Settlement settlement) {
		this.backlog.settle(units, settlement);
	}

}
