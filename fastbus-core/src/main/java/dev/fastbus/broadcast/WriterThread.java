package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.function.Supplier;

import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that steps one {@link Writer}. It runs once, and stops in the three steps of
 * an {@link Outbox}.
 */
public final class WriterThread {

	private static final Logger logger = LoggerFactory.getLogger(WriterThread.class);

	private static final Duration IDLE_WAIT = Duration.ofMinutes(1);

	// A call to the log notices its deadline a moment after it passes.
	private static final Duration GRACE = Duration.ofMillis(500);

	// After a step that threw. The pauses between attempts are the WritePolicy's.
	private static final Backoff ERROR_BACKOFF = new Backoff(Duration.ofMillis(10), Duration.ofMillis(500));

	private final String name;

	private final BatchSource source;

	private final Writer writer;

	private final FailureTracker failures;

	private final Loop loop;

	/**
	 * Creates a writer and its thread.
	 * @param name names its thread and its log lines
	 * @param context the shared parts
	 * @param policy how long it persists
	 * @param source what it writes
	 * @param losses the losses that it announces; whoever else adds one wakes the source
	 */
	public WriterThread(String name, SendContext context, WritePolicy policy, BatchSource source, LossNotices losses) {
		this.name = name;
		this.source = source;
		this.writer = new Writer(name, context, policy, source, losses);
		this.failures = new FailureTracker("A step of the " + name + " writer");
		this.loop = new Loop("writer-" + name, this.failures, ERROR_BACKOFF, this::step);
	}

	public void start() {
		this.loop.start();
	}

	void succeed(WriterThread earlier) {
		this.writer.succeed(earlier.writer);
	}

	private @Nullable Duration step() {
		if (this.failures.isFailing()) {
			// An idle wait would hide for its length that the failure has passed.
			this.source.wake();
		}
		return this.writer.step(IDLE_WAIT);
	}

	void writeOnCaller(Supplier<BatchSource.@Nullable Slice> claim) {
		this.writer.writeOnCaller(claim);
	}

	public @Nullable LastFailure lastFailure() {
		return LastFailure.moreTelling(this.writer.lastFailure(), this.failures.last());
	}

	/**
	 * Makes the thread end once its source, which must have stopped accepting, is empty.
	 * @param drain when to end regardless
	 */
	public void close(Drain drain) {
		this.writer.close(drain);
		this.loop.wake();
	}

	public void awaitDrain() {
		if (!this.loop.join(this.writer.drain().attempts())) {
			this.writer.abortCall();
		}
	}

	public void finish() {
		try {
			if (this.loop.join(this.writer.drain().end().plus(GRACE))) {
				this.writer.sendLateNotices();
			}
			else {
				logger.warn("The {} writer is stuck and is left behind", this.name);
			}
		}
		finally {
			this.loop.stop();
			this.writer.abandon();
		}
	}

}
