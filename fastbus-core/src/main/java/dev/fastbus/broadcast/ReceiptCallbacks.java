package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

import dev.fastbus.Outcome;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the callbacks that users attach to receipts off the threads that settle them.
 * <p>
 * A callback may broadcast and wait for the new stage, which must then not need the
 * threads that such callbacks occupy. So there are several tiers of threads, and a stage
 * that a callback asks for is completed by the tier after its own.
 * <p>
 * A callback can be neither dropped nor made to hold up a writer. So the backlog is
 * bounded at its source: past {@value #MAX_BACKLOG}, a thread that asks for one more
 * stage first runs a waiting callback itself.
 */
public final class ReceiptCallbacks {

	private static final int TIERS = 8;

	private static final int THREADS_PER_TIER = 4;

	private static final int MAX_BACKLOG = 100_000;

	private static final ThreadLocal<Integer> CURRENT_TIER = new ThreadLocal<>();

	private static final ThreadLocal<Boolean> HELPING = new ThreadLocal<>();

	private final AtomicInteger backlog = new AtomicInteger();

	private final List<Tier> tiers = IntStream.range(0, TIERS).mapToObj(Tier::new).toList();

	CompletionStage<Outcome> expose(CompletableFuture<Outcome> settled) {
		if (settled.isDone()) {
			return CompletableFuture.completedFuture(settled.join());
		}
		Integer current = CURRENT_TIER.get();
		Tier tier = this.tiers.get((current != null) ? (current + 1) % TIERS : 0);
		helpIfBehind();
		Callback callback = new Callback(settled);
		var unused = settled.thenRun(() -> tier.add(callback));
		return callback.stage;
	}

	/**
	 * Lets the waiting callbacks run and the threads end. Later callbacks get new
	 * threads.
	 */
	void drain(Deadline deadline) {
		this.tiers.forEach((tier) -> tier.dispatcher.drain(deadline));
	}

	private void helpIfBehind() {
		if (this.backlog.get() <= MAX_BACKLOG || HELPING.get() != null) {
			return;
		}
		HELPING.set(true);
		try {
			for (Tier tier : this.tiers) {
				Callback callback = tier.poll();
				if (callback != null) {
					callback.run();
					return;
				}
			}
		}
		finally {
			HELPING.remove();
		}
	}

	private final class Tier {

		private final Queue<Callback> waiting = new ConcurrentLinkedQueue<>();

		private final Integer number;

		private final Dispatcher<Callback> dispatcher;

		Tier(int number) {
			this.number = number;
			this.dispatcher = new Dispatcher<>("callback-" + number, THREADS_PER_TIER, this::next, Callback::run);
		}

		void add(Callback callback) {
			for (int attempts = 1;; attempts++) {
				try {
					this.waiting.add(callback);
					break;
				}
				catch (OutOfMemoryError ex) {
					if (!Shortage.waitOut(ex, attempts)) {
						throw ex;
					}
				}
			}
			ReceiptCallbacks.this.backlog.incrementAndGet();
			this.dispatcher.wake();
		}

		private @Nullable Callback next() {
			// Setting it may need memory, and must not fail with a callback in hand.
			CURRENT_TIER.set(this.number);
			return poll();
		}

		@Nullable Callback poll() {
			Callback callback = this.waiting.poll();
			if (callback != null) {
				ReceiptCallbacks.this.backlog.decrementAndGet();
			}
			return callback;
		}

	}

	/**
	 * Passes an outcome on to the stage that a user was given. It may run more than once.
	 */
	private static final class Callback {

		private final CompletableFuture<Outcome> settled;

		private final Stage<Outcome> stage = new Stage<>(this);

		Callback(CompletableFuture<Outcome> settled) {
			this.settled = settled;
		}

		void run() {
			if (this.settled.isDone()) {
				this.stage.complete(this.settled.join());
			}
		}

	}

	/**
	 * A user's stage, or one derived from it. A callback that waits for it completes it
	 * itself, because the thread that would may be the one that waits.
	 */
	private static final class Stage<T> extends CompletableFuture<T> {

		private final Callback callback;

		Stage(Callback callback) {
			this.callback = callback;
		}

		@Override
		public <U> CompletableFuture<U> newIncompleteFuture() {
			return new Stage<>(this.callback);
		}

		@Override
		public T join() {
			if (needsHelp()) {
				settledOrDone().join();
				this.callback.run();
			}
			return super.join();
		}

		@Override
		public T get() throws InterruptedException, ExecutionException {
			if (needsHelp()) {
				settledOrDone().get();
				this.callback.run();
			}
			return super.get();
		}

		@Override
		public T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
			Deadline deadline = Deadline.after(Duration.ofNanos(unit.toNanos(timeout)));
			if (needsHelp()) {
				settledOrDone().get(timeout, unit);
				this.callback.run();
			}
			return super.get(deadline.remainingNanos(), TimeUnit.NANOSECONDS);
		}

		// A callback may also be waiting for this thread, if that waits for an outcome.
		private boolean needsHelp() {
			return !isDone() && (equals(this.callback.stage) || CURRENT_TIER.get() != null);
		}

		// Users can complete their stage themselves, as orTimeout does.
		private CompletableFuture<?> settledOrDone() {
			return CompletableFuture.anyOf(this.callback.settled, handle((result, failure) -> true));
		}

	}

}
