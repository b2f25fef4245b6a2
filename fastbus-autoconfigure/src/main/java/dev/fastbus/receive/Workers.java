package dev.fastbus.receive;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

import dev.fastbus.log.Deadline;
import dev.fastbus.log.Locks;
import dev.fastbus.log.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread pool that stays small while tasks are quick and grows when they block. A fixed
 * pool would let a few blocked handlers stop the rest, and a cached one would start
 * hundreds of threads for one message to a thousand subscriptions.
 * <p>
 * While tasks wait, one worker is the <em>spare</em>. It takes a task, and calls a new
 * spare, at once if a processor is free. Otherwise it watches the queue, and joins in
 * after the first millisecond in which that hardly moved. Tasks stay queued from
 * {@link #pause()} to {@link #resume()}.
 */
final class Workers {

	private static final Logger logger = LoggerFactory.getLogger(Workers.class);

	private static final int PROCESSORS = Runtime.getRuntime().availableProcessors();

	private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(1);

	private static final int BRISK_TURNS = 4;

	// A turn this long is taken to be waiting for something other than a processor.
	private static final long BLOCKED = TimeUnit.MILLISECONDS.toNanos(50);

	private static final long KEEP_ALIVE = TimeUnit.SECONDS.toNanos(30);

	private final ReentrantLock lock = new ReentrantLock();

	private final Deque<Task> queue = new ArrayDeque<>();

	private final List<Worker> workers = new ArrayList<>();

	// A stack, so that the warmest thread is reused and the coldest times out.
	private final Deque<Worker> idle = new ArrayDeque<>();

	private final ThreadFactory threads;

	private final int limit;

	private final Runnable atLimit;

	private @Nullable Worker spare;

	private long turns;

	private volatile boolean paused;

	/**
	 * Creates a pool with no threads.
	 * @param name names the threads
	 * @param limit the most threads
	 * @param atLimit told when the last thread allowed is started
	 */
	Workers(String name, int limit, Runnable atLimit) {
		this.threads = Threads.factory(name);
		this.limit = limit;
		this.atLimit = atLimit;
	}

	void submit(Task task) {
		Locks.run(this.lock, () -> {
			this.queue.add(task);
			callSpare();
		});
	}

	boolean isPaused() {
		return this.paused;
	}

	/**
	 * Lets each thread end after its turn.
	 * @return the threads
	 */
	List<Thread> pause() {
		List<Thread> ending = new ArrayList<>();
		Locks.run(this.lock, () -> {
			this.paused = true;
			for (Worker worker : this.workers) {
				worker.called.signal();
				ending.add(worker.thread);
			}
		});
		return ending;
	}

	void resume() {
		Locks.run(this.lock, () -> {
			this.paused = false;
			callSpare();
		});
	}

	private void callSpare() {
		if (this.paused || this.spare != null || this.queue.isEmpty()) {
			return;
		}
		Worker worker = this.idle.pollFirst();
		if (worker != null) {
			this.spare = worker;
			worker.called.signal();
		}
		else if (this.workers.size() < this.limit) {
			startSpare();
		}
	}

	private void startSpare() {
		Worker worker = new Worker();
		try {
			worker.thread.start();
		}
		catch (OutOfMemoryError ex) {
			logger.error("Could not start {}; its work waits for another thread", worker.thread.getName(), ex);
			return;
		}
		this.spare = worker;
		this.workers.add(worker);
		if (this.workers.size() == this.limit) {
			this.atLimit.run();
		}
	}

	private boolean processorsAreBusy() {
		long now = System.nanoTime();
		int running = 0;
		for (Worker worker : this.workers) {
			if (worker.inTurn && now - worker.turnStart < BLOCKED) {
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
		 * Takes one turn, and doesn't throw.
		 * @return whether to queue for another
		 */
		boolean turn();

	}

	private final class Worker {

		private final Condition called = Workers.this.lock.newCondition();

		private final Thread thread = Workers.this.threads.newThread(this::run);

		private boolean inTurn;

		private long turnStart;

		private void run() {
			Task task = next(null);
			while (task != null) {
				boolean again = true;
				try {
					again = task.turn();
				}
				catch (Throwable ex) {
					// Such as running out of memory. Dropping the task would end it
					// silently.
					logger.error("Unexpected failure in {}; trying again", this.thread.getName(), ex);
					Retries.pause(Retries.BACKOFF.max());
				}
				task = next(again ? task : null);
			}
		}

		private @Nullable Task next(@Nullable Task unfinished) {
			Workers.this.lock.lock();
			try {
				this.inTurn = false;
				if (unfinished != null) {
					Workers.this.queue.add(unfinished);
				}
				Task task = awaitTask();
				if (isSpare()) {
					Workers.this.spare = null;
				}
				if (task == null) {
					Workers.this.workers.remove(this);
				}
				this.inTurn = true;
				this.turnStart = System.nanoTime();
				callSpare();
				return task;
			}
			finally {
				Workers.this.lock.unlock();
			}
		}

		private @Nullable Task awaitTask() {
			boolean sluggish = false;
			while (!Workers.this.paused) {
				if (Workers.this.queue.isEmpty()) {
					sluggish = false;
					if (!rest()) {
						return null;
					}
				}
				else if (isSpare() && !sluggish && processorsAreBusy()) {
					long before = Workers.this.turns;
					await(PATIENCE);
					sluggish = Workers.this.turns - before < BRISK_TURNS;
				}
				else {
					Workers.this.turns++;
					return Workers.this.queue.poll();
				}
			}
			return null;
		}

		private boolean rest() {
			if (isSpare()) {
				Workers.this.spare = null;
			}
			Workers.this.idle.addFirst(this);
			Deadline retirement = new Deadline(System.nanoTime() + KEEP_ALIVE);
			while (!isSpare() && !Workers.this.paused && !retirement.hasPassed()) {
				await(retirement.remainingNanos());
			}
			return isSpare() || !Workers.this.idle.remove(this);
		}

		private boolean isSpare() {
			return equals(Workers.this.spare);
		}

		@SuppressWarnings("WaitNotInLoop") // its callers loop
		private void await(long nanos) {
			try {
				this.called.awaitNanos(nanos);
			}
			catch (InterruptedException ignored) {
				// Only pause() ends a worker.
			}
		}

	}

}
