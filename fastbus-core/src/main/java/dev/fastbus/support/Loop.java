package dev.fastbus.support;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

import org.jspecify.annotations.Nullable;

/**
 * A thread that repeats one step until it is stopped, or the step says that it is done.
 * Nothing else ends it: not an {@link Error}, not a stray interrupt, and not a heap too
 * full to report the error in. A loop runs once; to go on after a stop, make another.
 */
public final class Loop {

	// Needs no memory, unlike working out a backoff.
	private static final long LAST_RESORT_PAUSE_NANOS = 100_000_000;

	private final Step step;

	private final FailureTracker failures;

	private final Backoff backoff;

	private final Thread thread;

	private final AtomicBoolean woken = new AtomicBoolean();

	private volatile boolean stopped;

	/**
	 * Creates a loop that has yet to be started.
	 * @param name names its thread
	 * @param failures hears of each step, whether it threw or returned
	 * @param backoff the pauses after steps that threw, which a wake-up doesn't shorten
	 * @param step the work
	 */
	public Loop(String name, FailureTracker failures, Backoff backoff, Step step) {
		this.step = step;
		this.failures = failures;
		this.backoff = backoff;
		this.thread = Threads.create(name, this::run);
	}

	public Loop start() {
		this.thread.start();
		return this;
	}

	/**
	 * Ends the wait between steps. A call during a step causes one more.
	 */
	public void wake() {
		if (!this.woken.getAndSet(true)) {
			LockSupport.unpark(this.thread);
		}
	}

	/**
	 * Lets no further step begin, and leaves the current one alone.
	 */
	public void stop() {
		this.stopped = true;
		LockSupport.unpark(this.thread);
	}

	/**
	 * Lets no further step begin, and interrupts the current one.
	 */
	public void abort() {
		this.stopped = true;
		this.thread.interrupt();
	}

	/**
	 * Waits for the thread to end, as {@link Threads#join} does.
	 * @param deadline when to give up
	 * @return whether it ended
	 */
	public boolean join(Deadline deadline) {
		return Threads.join(this.thread, deadline);
	}

	public Thread thread() {
		return this.thread;
	}

	public boolean isCurrentThread() {
		return Thread.currentThread().equals(this.thread);
	}

	private void run() {
		while (mayGoOn()) {
			try {
				stepAndWait();
			}
			catch (Throwable ex) {
				LockSupport.parkNanos(this, LAST_RESORT_PAUSE_NANOS);
			}
		}
	}

	private void stepAndWait() {
		this.woken.set(false);
		Duration wait;
		try {
			wait = this.step.run();
		}
		catch (Throwable ex) {
			if (!this.stopped) {
				pause(this.backoff.after(this.failures.failed(ex)), false);
			}
			return;
		}
		if (wait == null) {
			this.stopped = true;
		}
		this.failures.succeeded();
		if (wait != null && !wait.isZero()) {
			pause(wait, true);
		}
	}

	private void pause(Duration duration, boolean wakeable) {
		Deadline end = Deadline.after(duration);
		while (mayGoOn() && !(wakeable && this.woken.get()) && !end.hasPassed()) {
			LockSupport.parkNanos(this, end.remainingNanos());
		}
	}

	// An abort sets the flag before it interrupts, so any interrupt dropped here is a
	// stray.
	private boolean mayGoOn() {
		Thread.interrupted();
		return !this.stopped;
	}

	/**
	 * One turn of a loop. Whatever it throws, it must be fit to run again.
	 */
	@FunctionalInterface
	public interface Step {

		/**
		 * Does some work.
		 * @return the longest wait before the next step, or {@code null} to end the loop
		 * @throws Exception to be tried again after a backoff
		 */
		@Nullable Duration run() throws Exception;

	}

}
