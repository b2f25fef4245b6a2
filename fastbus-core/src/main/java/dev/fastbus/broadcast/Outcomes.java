package dev.fastbus.broadcast;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one way by which the outcome of an accepted message becomes known, whichever outbox
 * held it: to the receivers if it is a loss, then to the meters and the error handlers,
 * and last to the receipt, so that whoever sees a receipt also sees it counted. The
 * handlers run on a thread that exists only while reports wait.
 */
public final class Outcomes {

	private static final Logger logger = LoggerFactory.getLogger(Outcomes.class);

	// However small the queues are set, one outage's reports should keep their messages.
	private static final Limits LEAST_ROOM = new Limits(100_000, 16L * 1024 * 1024);

	private final String bus;

	private final Supplier<List<BroadcastErrorHandler>> handlers;

	private final BroadcastObserver observer;

	private final AtomicLong notStored = new AtomicLong();

	private final ReportQueue queue;

	private final Dispatcher<FailureReport> dispatcher = new Dispatcher<>("reporter", 1, this::poll, this::deliver);

	/**
	 * Creates the outcomes of one bus.
	 * @param bus its name
	 * @param handlers asked only when there is a report, so that a handler may depend on
	 * the broadcaster
	 * @param observer counts outcomes
	 * @param queueLimits a mode's queue limits; as much may wait in reports
	 */
	public Outcomes(String bus, Supplier<List<BroadcastErrorHandler>> handlers, BroadcastObserver observer,
			Limits queueLimits) {
		this.bus = bus;
		this.handlers = handlers;
		this.observer = GuardedObserver.of(observer);
		this.queue = new ReportQueue(new Limits(Math.max(queueLimits.messages(), LEAST_ROOM.messages()),
				Math.max(queueLimits.bytes(), LEAST_ROOM.bytes())));
	}

	/**
	 * Makes an outcome known. Never waits for a handler. If this throws, as when the heap
	 * is full, the next call with the same publication goes on from there.
	 * @param publication the outcome
	 */
	public void publish(Publication publication) {
		if (!publication.isCounted()) {
			Settlement settlement = publication.settlement();
			// Ahead of the count, because it can be repeated.
			if (settlement.isLoss()) {
				publication.oweNotice();
			}
			if (settlement.cause() != null) {
				countAndReport(publication.toReport(this.bus, settlement.cause()));
			}
			else {
				this.observer.settled(publication.mode(), settlement.outcome(), publication.count());
			}
			publication.counted();
		}
		publication.release();
	}

	// If this throws, it has done neither.
	private void countAndReport(FailureReport report) {
		synchronized (this) {
			this.queue.add(report);
			this.notStored.addAndGet(report.count());
			this.observer.settled(report.mode(), report.outcome(), report.count());
		}
		this.dispatcher.wake();
	}

	long notStored() {
		return this.notStored.get();
	}

	/**
	 * Waits for the handlers, then logs the reports that they didn't get to.
	 */
	void drain(Deadline deadline) {
		List<Loop> busy = this.dispatcher.drain(deadline);
		for (FailureReport report = poll(); report != null; report = poll()) {
			logger.error("The error handlers ran out of time at shutdown and were not told: {}", report);
		}
		busy.forEach(Loop::abort);
	}

	private synchronized @Nullable FailureReport poll() {
		return this.queue.poll();
	}

	private void deliver(FailureReport report) {
		List<BroadcastErrorHandler> handlers;
		try {
			handlers = this.handlers.get();
		}
		catch (Throwable ex) {
			log("The error handlers could not be created and were not told: {}", report, ex);
			return;
		}
		for (int i = 0; i < handlers.size(); i++) {
			try {
				handlers.get(i).handle(report);
			}
			catch (Throwable ex) {
				log("An error handler failed on: {}", report, ex);
			}
			// One handler's interrupt must not fail the next one's first wait.
			Thread.interrupted();
		}
	}

	// This line may be the only trace of the report.
	private static void log(String format, FailureReport report, Throwable failure) {
		for (int attempts = 1;; attempts++) {
			try {
				logger.error(format, report, failure);
				return;
			}
			catch (Throwable ex) {
				if (!Shortage.waitOut(ex, attempts)) {
					return;
				}
			}
		}
	}

}
