package dev.fastbus.broadcast;

import java.util.UUID;
import java.util.function.Supplier;

import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;

/**
 * One writer's calls to the log. It remembers their last failure, and lets a shutdown
 * abort a call without interrupting the writer anywhere else, which would close a spool's
 * files.
 */
final class AbortableAppender implements LogAppender {

	private final FailureTracker failures;

	private final LogAppender log;

	private @Nullable Thread caller;

	private boolean aborted;

	private volatile boolean closed;

	AbortableAppender(String name, LogAppender log) {
		this.failures = new FailureTracker("Writing for the " + name + " writer");
		this.log = log;
	}

	@Override
	public long capacity() {
		return this.log.capacity();
	}

	@Override
	public AppendResult append(Append append, Deadline deadline) {
		AppendResult result = call(() -> this.log.append(append, deadline));
		this.failures.succeeded();
		return result;
	}

	@Override
	public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
		return call(() -> this.log.fence(writer, generation, permanent, deadline));
	}

	@Nullable LastFailure lastFailure() {
		return this.failures.last();
	}

	synchronized void abort() {
		if (this.caller != null && !this.caller.isInterrupted()) {
			this.aborted = true;
			this.caller.interrupt();
		}
	}

	/**
	 * Refuses all later calls, so that a writer that was given up on cannot wake up and
	 * send what has been reported as discarded.
	 */
	void close() {
		this.closed = true;
		abort();
	}

	private <T> T call(Supplier<T> call) {
		if (this.closed) {
			throw new LogException(LogException.Kind.PERMANENT, "The writer has been stopped", null);
		}
		enter();
		try {
			return call.get();
		}
		catch (LogException ex) {
			throw noted(ex);
		}
		catch (RuntimeException | Error ex) {
			// Nothing says how far the call came.
			throw noted(new LogException(LogException.Kind.UNANSWERED, ex.toString(), ex));
		}
		finally {
			leave();
		}
	}

	private synchronized void enter() {
		this.caller = Thread.currentThread();
	}

	// An interrupt that didn't come from abort() belongs to the thread's owner.
	private synchronized void leave() {
		this.caller = null;
		if (this.aborted) {
			this.aborted = false;
			Thread.interrupted();
		}
	}

	private LogException noted(LogException failure) {
		if (failure.kind() != LogException.Kind.CONTENT) {
			this.failures.failed(failure);
		}
		return failure;
	}

}
