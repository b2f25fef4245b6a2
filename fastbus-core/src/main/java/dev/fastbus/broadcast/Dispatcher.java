package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * Takes what waits in a queue to users' code, on a few threads that exist only while
 * there is work.
 *
 * @param <T> what waits
 */
final class Dispatcher<T> {

	private static final Duration IDLE_WAIT = Duration.ofSeconds(1);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(10), Duration.ofMillis(500));

	private final String name;

	private final int maxThreads;

	private final Supplier<@Nullable T> queue;

	private final Consumer<T> action;

	private final FailureTracker failures;

	private final List<Worker> workers;

	private long started;

	/**
	 * Creates a dispatcher.
	 * @param name names its threads
	 * @param maxThreads how many may run at once
	 * @param queue removes the next item, if there is one, without waiting
	 * @param action deals with an item, which it gets only once
	 */
	Dispatcher(String name, int maxThreads, Supplier<@Nullable T> queue, Consumer<T> action) {
		this.name = name;
		this.maxThreads = maxThreads;
		this.queue = queue;
		this.action = action;
		this.failures = new FailureTracker("The " + name + " thread");
		this.workers = new ArrayList<>(maxThreads);
	}

	/**
	 * Finds a thread for an item that was just queued. If none can be started, the item
	 * waits for the next call.
	 */
	void wake() {
		for (int attempts = 1;; attempts++) {
			try {
				wakeOrStartOne();
				return;
			}
			catch (OutOfMemoryError ex) {
				if (!Shortage.waitOut(ex, attempts)) {
					return;
				}
			}
		}
	}

	private synchronized void wakeOrStartOne() {
		for (int i = 0; i < this.workers.size(); i++) {
			Worker worker = this.workers.get(i);
			if (worker.idle) {
				worker.idle = false;
				worker.loop.wake();
				return;
			}
		}
		if (this.workers.size() < this.maxThreads) {
			Worker worker = new Worker(this.name + "-" + ++this.started);
			worker.loop.start();
			this.workers.add(worker);
		}
	}

	/**
	 * Lets the threads empty the queue and end. Later items get new threads.
	 * @param deadline when to stop waiting
	 * @return the threads that are still busy
	 */
	List<Loop> drain(Deadline deadline) {
		List<Loop> ending = new ArrayList<>();
		synchronized (this) {
			this.workers.forEach((worker) -> {
				worker.ending = true;
				worker.loop.wake();
				ending.add(worker.loop);
			});
		}
		ending.removeIf((loop) -> loop.join(deadline));
		synchronized (this) {
			this.workers.removeIf((worker) -> worker.ending);
		}
		return ending;
	}

	private final class Worker implements Loop.Step {

		private final Loop loop;

		private boolean idle;

		private boolean ending;

		Worker(String name) {
			this.loop = new Loop(name, Dispatcher.this.failures, BACKOFF, this);
		}

		@Override
		public @Nullable Duration run() {
			T item;
			synchronized (Dispatcher.this) {
				item = Dispatcher.this.queue.get();
				if (item == null && (this.idle || this.ending)) {
					Dispatcher.this.workers.remove(this);
					return null;
				}
				this.idle = item == null;
			}
			if (item == null) {
				return IDLE_WAIT;
			}
			Dispatcher.this.action.accept(item);
			return Duration.ZERO;
		}

	}

}
