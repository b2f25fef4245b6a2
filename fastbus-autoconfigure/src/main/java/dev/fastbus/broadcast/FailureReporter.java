package dev.fastbus.broadcast;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.log.Deadline;
import dev.fastbus.log.Threads;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts each failure at once, and takes it to the error handlers on a thread that exists
 * only while reports wait.
 */
public final class FailureReporter {

	private static final Logger logger = LoggerFactory.getLogger(FailureReporter.class);

	// However small the queues are set, one outage's reports should keep their messages.
	private static final Limits LEAST_ROOM = new Limits(100_000, 16L * 1024 * 1024);

	private final Supplier<List<BroadcastErrorHandler>> handlers;

	private final BroadcastObserver observer;

	private final AtomicLong notStored = new AtomicLong();

	private final ReportQueue queue;

	private @Nullable Thread thread;

	/**
	 * Creates a reporter.
	 * @param handlers asked only when there is a report, so that a handler may depend on
	 * the broadcaster
	 * @param observer counts failures
	 * @param queueLimits a mode's queue limits; as much may wait in reports
	 */
	public FailureReporter(Supplier<List<BroadcastErrorHandler>> handlers, BroadcastObserver observer,
			Limits queueLimits) {
		this.handlers = handlers;
		this.observer = observer;
		this.queue = new ReportQueue(new Limits(Math.max(queueLimits.messages(), LEAST_ROOM.messages()),
				Math.max(queueLimits.bytes(), LEAST_ROOM.bytes())));
	}

	/**
	 * Counts and reports messages as discarded or in doubt. Never blocks.
	 * @param report the failure
	 */
	public void report(FailureReport report) {
		this.notStored.addAndGet(report.count());
		this.observer.settled(report.mode(), report.outcome(), report.count());
		synchronized (this) {
			this.queue.add(report);
			if (this.thread == null) {
				Thread started = Threads.create("reporter", this::deliverAll);
				started.start();
				this.thread = started;
			}
		}
	}

	long notStored() {
		return this.notStored.get();
	}

	/**
	 * Waits for the handlers, then logs the reports that they didn't get to.
	 */
	void drain(Deadline deadline) {
		Thread running;
		synchronized (this) {
			running = this.thread;
		}
		if (running == null || Threads.join(running, deadline)) {
			return;
		}
		for (FailureReport report = poll(false); report != null; report = poll(false)) {
			logger.error("The error handlers ran out of time at shutdown and were not told: {}", report);
		}
		running.interrupt();
	}

	private void deliverAll() {
		for (FailureReport report = poll(true); report != null; report = poll(true)) {
			deliver(report);
		}
	}

	private synchronized @Nullable FailureReport poll(boolean endIfEmpty) {
		FailureReport report = this.queue.poll();
		if (report == null && endIfEmpty) {
			this.thread = null;
		}
		return report;
	}

	private void deliver(FailureReport report) {
		List<BroadcastErrorHandler> handlers;
		try {
			handlers = this.handlers.get();
		}
		catch (Throwable ex) {
			logger.error("The error handlers could not be created and were not told: {}", report, ex);
			return;
		}
		for (BroadcastErrorHandler handler : handlers) {
			try {
				handler.handle(report);
			}
			catch (Throwable ex) {
				logger.error("An error handler failed on: {}", report, ex);
			}
			// One handler's interrupt must not fail the next one's first wait.
			Thread.interrupted();
		}
	}

}
