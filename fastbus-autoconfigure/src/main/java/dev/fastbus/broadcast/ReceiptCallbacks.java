package dev.fastbus.broadcast;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

import dev.fastbus.Outcome;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.Threads;

/**
 * Keeps the callbacks that users attach to receipts off the threads that settle them.
 * <p>
 * A callback can be neither dropped nor made to hold up a writer. So the backlog is
 * bounded at its source: past {@value #MAX_BACKLOG}, a thread that asks for one more
 * stage first runs a waiting callback itself.
 */
public final class ReceiptCallbacks {

	private static final int THREADS = 4;

	private static final int MAX_BACKLOG = 100_000;

	private static final ThreadLocal<Boolean> HELPING = new ThreadLocal<>();

	private volatile ThreadPoolExecutor executor = newExecutor();

	CompletionStage<Outcome> expose(CompletableFuture<Outcome> settled) {
		if (settled.isDone()) {
			return CompletableFuture.completedFuture(settled.join());
		}
		helpIfBehind();
		CompletableFuture<Outcome> exposed = new CompletableFuture<>();
		var unused = settled.thenAcceptAsync(exposed::complete, this::execute);
		return exposed;
	}

	/**
	 * Lets the waiting callbacks run and the threads end. Later callbacks get new
	 * threads.
	 */
	void drain(Deadline deadline) {
		ThreadPoolExecutor old = this.executor;
		this.executor = newExecutor();
		old.shutdown();
		try {
			old.awaitTermination(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
		}
	}

	private void execute(Runnable callback) {
		try {
			this.executor.execute(callback);
		}
		catch (RejectedExecutionException ex) {
			// A drain came between reading the field and the call; it has set the next
			// one.
			this.executor.execute(callback);
		}
	}

	private void helpIfBehind() {
		if (this.executor.getQueue().size() <= MAX_BACKLOG || HELPING.get() != null) {
			return;
		}
		Runnable callback = this.executor.getQueue().poll();
		if (callback != null) {
			HELPING.set(true);
			try {
				callback.run();
			}
			finally {
				HELPING.remove();
			}
		}
	}

	private static ThreadPoolExecutor newExecutor() {
		ThreadPoolExecutor executor = new ThreadPoolExecutor(THREADS, THREADS, 10, TimeUnit.SECONDS,
				new LinkedBlockingQueue<>(), Threads.factory("callback"));
		executor.allowCoreThreadTimeOut(true);
		return executor;
	}

}
