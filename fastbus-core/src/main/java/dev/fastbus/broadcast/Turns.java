package dev.fastbus.broadcast;

import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread runs a {@link Writer}. The writer's thread has the turn during
 * a step, except while it waits for its source. Otherwise a caller may borrow it.
 */
final class Turns implements BatchSource {

	private final ReentrantLock turn = new ReentrantLock();

	private final BatchSource source;

	Turns(BatchSource source) {
		this.source = source;
	}

	boolean run(BooleanSupplier step) {
		regain();
		try {
			return step.getAsBoolean();
		}
		finally {
			this.turn.unlock();
		}
	}

	// Queueing for the lock needs memory, and failing here would lose the slice in hand.
	@SuppressWarnings("LockNotBeforeTry")
	private void regain() {
		try {
			this.turn.lock();
		}
		catch (OutOfMemoryError ex) {
			while (!this.turn.tryLock()) {
				LockSupport.parkNanos(1_000_000);
			}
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
	public @Nullable Slice take(Limits limits, Deadline deadline) {
		if (deadline.hasPassed()) {
			return this.source.take(limits, deadline);
		}
		this.turn.unlock();
		try {
			return this.source.take(limits, deadline);
		}
		finally {
			regain();
		}
	}

	@Override
	public void wake() {
		this.source.wake();
	}

	@Override
	public void settle(List<Unit> units, Settlement settlement) {
		this.source.settle(units, settlement);
	}

}
