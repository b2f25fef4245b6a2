package dev.fastbus.broadcast;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a failing meter from changing what becomes of a message: no count throws. The
 * counts that must add up wait for a full heap to pass.
 */
final class GuardedObserver implements BroadcastObserver {

	private static final Logger logger = LoggerFactory.getLogger(GuardedObserver.class);

	private final BroadcastObserver observer;

	private volatile boolean logged;

	private GuardedObserver(BroadcastObserver observer) {
		this.observer = observer;
	}

	static BroadcastObserver of(BroadcastObserver observer) {
		return (observer instanceof GuardedObserver) ? observer : new GuardedObserver(observer);
	}

	@Override
	public void accepted(DeliveryMode mode, long messages) {
		for (int attempts = 1;; attempts++) {
			try {
				this.observer.accepted(mode, messages);
				return;
			}
			catch (Throwable ex) {
				if (givesUp(ex, attempts)) {
					return;
				}
			}
		}
	}

	@Override
	public void recovered(DeliveryMode mode, long messages) {
		for (int attempts = 1;; attempts++) {
			try {
				this.observer.recovered(mode, messages);
				return;
			}
			catch (Throwable ex) {
				if (givesUp(ex, attempts)) {
					return;
				}
			}
		}
	}

	@Override
	public void settled(DeliveryMode mode, Outcome outcome, long messages) {
		for (int attempts = 1;; attempts++) {
			try {
				this.observer.settled(mode, outcome, messages);
				return;
			}
			catch (Throwable ex) {
				if (givesUp(ex, attempts)) {
					return;
				}
			}
		}
	}

	@Override
	public void rejected(DeliveryMode mode, @Nullable Reason reason, long messages) {
		try {
			this.observer.rejected(mode, reason, messages);
		}
		catch (Throwable ex) {
			failed(ex);
		}
	}

	@Override
	public void attempted(DeliveryMode mode, int messages, long nanos) {
		try {
			this.observer.attempted(mode, messages, nanos);
		}
		catch (Throwable ex) {
			failed(ex);
		}
	}

	@Override
	public void retried(DeliveryMode mode) {
		try {
			this.observer.retried(mode);
		}
		catch (Throwable ex) {
			failed(ex);
		}
	}

	private boolean givesUp(Throwable failure, int attempts) {
		if (Shortage.waitOut(failure, attempts)) {
			return false;
		}
		failed(failure);
		return true;
	}

	private void failed(Throwable failure) {
		try {
			if (!this.logged) {
				logger.error("A meter failed, so the counts of messages may be too low. This is logged once.", failure);
				this.logged = true;
			}
		}
		catch (Throwable ex) {
			// The next failure is logged instead.
		}
	}

}
