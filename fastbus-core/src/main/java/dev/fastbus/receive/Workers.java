package dev.fastbus.receive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * A thread pool that stays small while tasks are quick and grows when they block. A fixed
 * pool would let a few blocked handlers stop the rest, and a cached one would start
 * hundreds of threads for one message to a thousand subscriptions.
 * <p>
 * While tasks wait, one worker is the <em>spare</em>. It takes a task, and calls a new
 * spare, at once if a processor is free. Otherwise it watches the queue, and joins in
 * after the first millisecond in which that hardly moved. Tasks stay queued from
 * {@link #pause()} to {@link #resume()}.
 * <p>
 * No task is lost when the heap is full. That is why this uses a monitor, which needs no
 * memory, and a linked queue: an {@code ArrayDeque} that fails to grow looks empty.
 */
final class Workers {

	private static final int PROCESSORS = Runtime.getRuntime().availableProcessors();

	private static final Duration PATIENCE = Duration.ofMillis(1);

	private static final int BRISK_TURNS = 4;

	// A turn this long is taken to be waiting for something other than a processor.
	private static final long BLOCKED = TimeUnit.MILLISECONDS.toNanos(50);

	private static final Duration KEEP_ALIVE = Duration.ofSeconds(30);

	@SuppressWarnings("JdkObsolete")
	private final Queue<Task> queue = new LinkedList<>();

	// The oldest that rests is called first, so that the newest time out.
	private final List<Worker> workers = new ArrayList<>();

	private final String name;

	private final int limit;

	private final Runnable atLimit;

	private final FailureTracker failures;

	private @Nullable Worker spare;

	private long turns;

	private long started;

	private volatile boolean threadMissing;

	private volatile boolean paused;

	/**
	 * Creates a pool with no threads.
	 * @param name names the threads
	 * @param limit the most threads
	 * @param atLimit told when the last thread allowed is started
	 */
	Workers(String name, int limit, Runnable atLimit) {
		this.name = name;
		this.limit = limit;
		this.atLimit = atLimit;
		this.failures = new FailureTracker("The work of a " + name + " thread");
	}

	/**
	 * Queues a task, unless it throws.
	 * @param task the task
	 */
	synchronized void submit(Task task) {
		this.queue.add(task);
		callSpare();
	}

	/**
	 * Tries again to start a thread that could not be started, as for lack of memory.
	 */
	void startMissingThread() {
		if (this.threadMissing) {
			synchronized (this) {
				try {
					this.threadMissing = false;
					call();
				}
				catch (OutOfMemoryError ex) {
					this.failures.failed(ex);
				}
			}
		}
	}

	synchronized boolean hasCurrentThread() {
		return this.workers.stream().anyMatch((worker) -> worker.loop.isCurrentThread());
	}

	boolean isPaused() {
		return this.paused;
	}

	/**
	 * Lets each thread end after its turn.
	 * @return the threads
	 */
	synchronized List<Thread> pause() {
		this.paused = true;
		this.workers.forEach((worker) -> worker.loop.wake());
		return this.workers.stream().map((worker) -> worker.loop.thread()).toList();
	}

	synchronized void resume() {
		this.paused = false;
		callSpare();
	}

	private void callSpare() {
		try {
			call();
		}
		catch (OutOfMemoryError ignored) {
			// It is reported if startMissingThread() fails too.
		}
	}

	private void call() {
		if (this.paused || this.spare != null || this.queue.isEmpty()) {
			return;
		}
		this.threadMissing = true;
		for (Worker worker : this.workers) {
			if (worker.resting) {
				this.spare = worker;
				worker.loop.wake();
				break;
			}
		}
		if (this.spare == null && this.workers.size() < this.limit) {
			startSpare();
		}
		this.threadMissing = false;
	}

	private void startSpare() {
		Worker worker = new Worker(this.name + "-" + ++this.started);
		this.workers.add(worker);
		try {
			worker.loop.start();
		}
		catch (OutOfMemoryError ex) {
			this.workers.remove(worker);
			throw ex;
		}
		this.spare = worker;
		if (this.workers.size() == this.limit) {
			this.atLimit.run();
		}
	}

	private boolean processorsAreBusy() {
		long now = System.nanoTime();
		int running = 0;
		for (Worker worker : this.workers) {
			if (worker.inTurn && now - worker.since < BLOCKED) {
				running++;
			}
		}
		return running >= PROCESSORS;
	}

	/**
	 * Work that is done a turn at a time.
	 */
	interface Task {

		/**
		 * Takes one turn. After one that throws it gets another.
		 * @return whether to queue for another
		 * @throws InterruptedException if a stop cuts it short
		 */
		boolean turn() throws InterruptedException;

	}

	private final class Worker {

		private final Loop loop;

		// Held from when it leaves the queue until it is done or queued again.
		private @Nullable Task task;

		private boolean inTurn;

		private boolean resting;

		private long since;

		private long turnsSeen = -BRISK_TURNS;

		Worker(String name) {
			this.loop = new Loop(name, Workers.this.failures, ReceiveSettings.BACKOFF, this::step);
		}

		private @Nullable Duration step() {
			Duration wait;
			synchronized (Workers.this) {
				wait = next();
			}
			try {
				if (this.task != null && !this.task.turn()) {
					this.task = null;
				}
			}
			catch (InterruptedException ignored) {
				// Only pause() ends a worker.
			}
			return wait;
		}

		private @Nullable Duration next() {
			this.inTurn = false;
			if (this.task != null) {
				Workers.this.queue.add(this.task);
				this.task = null;
			}
			if (Workers.this.paused || Workers.this.queue.isEmpty()) {
				return rest();
			}
			this.resting = false;
			if (isSpare() && Workers.this.turns - this.turnsSeen >= BRISK_TURNS && processorsAreBusy()) {
				this.turnsSeen = Workers.this.turns;
				return PATIENCE;
			}
			stopWatching();
			Workers.this.turns++;
			this.task = Workers.this.queue.poll();
			this.inTurn = true;
			this.since = System.nanoTime();
			callSpare();
			return Duration.ZERO;
		}

		private @Nullable Duration rest() {
			stopWatching();
			if (!this.resting) {
				this.resting = true;
				this.since = System.nanoTime();
			}
			if (Workers.this.paused || System.nanoTime() - this.since >= KEEP_ALIVE.toNanos()) {
				Workers.this.workers.remove(this);
				return null;
			}
			return KEEP_ALIVE;
		}

		private void stopWatching() {
			this.turnsSeen = -BRISK_TURNS;
			if (isSpare()) {
				Workers.this.spare = null;
			}
		}

		private boolean isSpare() {
			return equals(Workers.this.spare);
		}

	}

}
