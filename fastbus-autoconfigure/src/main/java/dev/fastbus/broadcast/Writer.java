package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.Objects;
import java.util.function.Supplier;

import dev.fastbus.broadcast.Lane.Drain;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.LastFailure;
import dev.fastbus.log.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that empties one {@link Backlog} into the log, in every mode. A writer runs
 * once, and stops in the three steps of a {@link Lane}.
 */
public final class Writer {

	private static final Logger logger = LoggerFactory.getLogger(Writer.class);

	// A call to the log notices its deadline a moment after it passes.
	private static final Duration GRACE = Duration.ofMillis(500);

	private final Turns turns;

	private final LogLink log;

	private final WriterClock clock;

	private final WriteLoop loop;

	private final Thread thread;

	/**
	 * Creates a writer.
	 * @param name names its thread and its log lines
	 * @param delivery the shared parts
	 * @param policy how long it persists
	 * @param backlog what it writes
	 * @param losses the losses that it announces; whoever else adds one wakes the backlog
	 */
	public Writer(String name, Delivery delivery, WritePolicy policy, Backlog backlog, LossNotices losses) {
		this.turns = new Turns(backlog);
		this.log = new LogLink(name, delivery.log());
		this.clock = new WriterClock(delivery.settings().writeTimeout());
		this.loop = new WriteLoop(delivery, policy, this.turns, losses, this.log, this.clock);
		this.thread = Threads.create("writer-" + name, () -> this.turns.run(this::run));
	}

	public void start() {
		this.thread.start();
	}

	/**
	 * Lets a caller that waits anyway make the first attempt itself, if the writer is
	 * idle. That saves waking one thread and being woken by it.
	 * @param claim takes the caller's unit from the backlog, if nothing is ahead of it
	 */
	void writeOnCaller(Supplier<Backlog.@Nullable Slice> claim) {
		this.turns.runIfIdle(() -> this.loop.writeOnCaller(claim));
	}

	public @Nullable LastFailure lastFailure() {
		return this.log.lastFailure();
	}

	/**
	 * Makes the writer end once its backlog, which must have stopped accepting, is empty.
	 * @param drain when to end regardless
	 */
	public void close(Drain drain) {
		this.clock.close(drain);
		this.turns.wake();
	}

	public void awaitDrain() {
		if (!Threads.join(this.thread, Objects.requireNonNull(this.clock.drain()).attempts())) {
			this.log.abort();
		}
	}

	public void finish() {
		Deadline end = Objects.requireNonNull(this.clock.drain()).end();
		if (!Threads.join(this.thread, new Deadline(end.nanoTime() + GRACE.toNanos()))) {
			logger.warn("{} is stuck and is left behind", this.thread.getName());
		}
		this.log.close();
		this.loop.abandon();
	}

	private void run() {
		boolean more = true;
		while (more) {
			// Only close() stops a writer, and a stray interrupt would fail its calls.
			Thread.interrupted();
			try {
				more = this.loop.turn();
			}
			catch (RuntimeException | Error ex) {
				// Running out of memory for a moment must not end the mode for good.
				logger.error("{} failed and goes on", this.thread.getName(), ex);
				this.clock.pauseAttempts(Deadline.after(Duration.ofSeconds(1)));
			}
		}
		this.loop.finish();
	}

}
