package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that empties one {@link BatchSource} into the log, in every mode. A writer
 * runs once, and stops in the three steps of an {@link Outbox}.
 */
public final class WriterThread {

	private static final Logger logger = LoggerFactory.getLogger(WriterThread.class);

	// A call to the log notices its deadline a moment after it passes.
	private static final Duration GRACE = Duration.ofMillis(500);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(10), Duration.ofMillis(500));

	private final String name;

	private final FailureTracker failures;

	private final Turns turns;

	private final AbortableAppender log;

	private final WriterClock clock;

	private final Writer loop;

	private final Loop thread;

	private final BooleanSupplier turn = this::turn;

	/**
	 * Creates a writer.
	 * @param name names its thread and its log lines
	 * @param context the shared parts
	 * @param policy how long it persists
	 * @param source what it writes
	 * @param losses the losses that it announces; whoever else adds one wakes the source
	 */
	public WriterThread(String name, SendContext context, WritePolicy policy, BatchSource source, LossNotices losses) {
		this.name = name;
		this.failures = new FailureTracker("A step of the " + name + " writer");
		this.turns = new Turns(source);
		this.log = new AbortableAppender(name, context.log());
		this.clock = new WriterClock(context.settings().writeTimeout());
		this.loop = new Writer(context, policy, this.turns, losses, this.log, this.clock);
		this.thread = new Loop("writer-" + name, this.failures, BACKOFF,
				() -> this.turns.run(this.turn) ? Duration.ZERO : null);
	}

	public void start() {
		this.thread.start();
	}

	/**
	 * Lets a caller that waits anyway make the first attempt itself, if the writer is
	 * idle. That saves waking one thread and being woken by it.
	 * @param claim takes the caller's unit from the source, if nothing is ahead of it
	 */
	void writeOnCaller(Supplier<BatchSource.@Nullable Slice> claim) {
		this.turns.runIfIdle(() -> this.loop.writeOnCaller(claim));
	}

	public @Nullable LastFailure lastFailure() {
		return LastFailure.moreTelling(this.log.lastFailure(), this.failures.last());
	}

	/**
	 * Makes the writer end once its source, which must have stopped accepting, is empty.
	 * @param drain when to end regardless
	 */
	public void close(Drain drain) {
		this.clock.close(drain);
		this.turns.wake();
	}

	public void awaitDrain() {
		if (!this.thread.join(Objects.requireNonNull(this.clock.drain()).attempts())) {
			this.log.abort();
		}
	}

	public void finish() {
		Deadline end = Objects.requireNonNull(this.clock.drain()).end();
		if (!this.thread.join(end.plus(GRACE))) {
			logger.warn("The {} writer is stuck and is left behind", this.name);
		}
		this.thread.stop();
		this.log.close();
		this.loop.abandon();
	}

	private boolean turn() {
		if (this.failures.isFailing()) {
			// An idle wait would hide for its length that the failure has passed.
			this.turns.wake();
		}
		if (this.loop.turn()) {
			return true;
		}
		this.loop.finish();
		return false;
	}

}
