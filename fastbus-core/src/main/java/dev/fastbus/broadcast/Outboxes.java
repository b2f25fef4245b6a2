package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.FlushResult;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.support.Deadline;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All the outboxes of one broadcaster, which start, flush and stop together.
 */
public final class Outboxes {

	private static final Logger logger = LoggerFactory.getLogger(Outboxes.class);

	// What the drain gave up on is reported at its very end, and the handlers need a
	// moment.
	private static final Duration LEAST_TIME_FOR_HANDLERS = Duration.ofSeconds(1);

	private final SendContext context;

	private final List<Outbox> outboxes = new ArrayList<>();

	private final Map<DeliveryMode, ModeOutbox> byMode = new EnumMap<>(DeliveryMode.class);

	private final ReentrantLock lifecycle = new ReentrantLock();

	private volatile boolean running;

	private volatile Duration spentOnStopping = Duration.ZERO;

	/**
	 * Creates the outboxes, stopped.
	 * @param context the shared parts
	 * @param others the outboxes beyond those of the modes that queue in memory
	 */
	public Outboxes(SendContext context, List<? extends Outbox> others) {
		this.context = context;
		for (DeliveryMode mode : List.of(DeliveryMode.SYNC, DeliveryMode.RETRY, DeliveryMode.REPORT_AND_DISCARD)) {
			this.outboxes.add(new MemoryOutbox(mode.label(), mode, context));
		}
		this.outboxes.addAll(others);
		for (Outbox outbox : this.outboxes) {
			if (outbox instanceof ModeOutbox accepting) {
				this.byMode.put(accepting.mode(), accepting);
			}
		}
	}

	Limits unitLimits() {
		return this.context.settings().unit();
	}

	public boolean supports(DeliveryMode mode) {
		return this.byMode.containsKey(mode);
	}

	ModeOutbox outbox(DeliveryMode mode) {
		ModeOutbox outbox = this.byMode.get(mode);
		if (outbox == null) {
			throw new BroadcastRejectedException(BroadcastRejectedException.Reason.SPOOL_UNAVAILABLE,
					mode.label() + " needs a spool, and fastbus.spool.directory is not set. Nothing was accepted.",
					null);
		}
		return outbox;
	}

	/**
	 * Describes a mode without waiting on the database.
	 * @param mode the mode
	 * @return the sum of its outboxes
	 */
	public Outbox.Status status(DeliveryMode mode) {
		return this.outboxes.stream()
			.filter((outbox) -> outbox.mode() == mode)
			.map(Outbox::status)
			.reduce(Outbox.Status.IDLE, Outbox.Status::plus);
	}

	public FlushResult flush(Deadline deadline) {
		List<Outbox.Flush> flushes = this.outboxes.stream().map(Outbox::beginFlush).toList();
		flushes.forEach((flush) -> flush.await(deadline));
		// Asked again, because the first outboxes went on settling during the wait for
		// the
		// last.
		Deadline now = Deadline.after(Duration.ZERO);
		long pending = flushes.stream().mapToLong((flush) -> flush.await(now)).sum();
		return new Flushed(pending, this.context.outcomes().notStored());
	}

	public boolean isRunning() {
		return this.running;
	}

	/**
	 * Starts the outboxes. If they run already they take new writer ids, since a
	 * checkpoint may have been taken without stopping them.
	 */
	public void start() {
		List<Outbox> started = new ArrayList<>();
		this.lifecycle.lock();
		try {
			this.context.origin().renew();
			if (this.running) {
				this.outboxes.forEach(Outbox::renewIds);
			}
			else {
				this.spentOnStopping = Duration.ZERO;
				for (Outbox outbox : this.outboxes) {
					started.add(outbox);
					outbox.start();
				}
				this.running = true;
			}
		}
		catch (RuntimeException | Error ex) {
			drain(started);
			throw ex;
		}
		finally {
			this.lifecycle.unlock();
		}
	}

	/**
	 * Spends up to half of the time for a {@link #stop} on what has been accepted so far,
	 * and goes on accepting.
	 */
	public void prepareStop() {
		long start = this.context.clock().nanoTime();
		flush(Deadline.after(this.context.settings().shutdownTimeout().dividedBy(2)));
		this.spentOnStopping = Duration.ofNanos(Math.min(this.context.clock().nanoTime() - start,
				this.context.settings().shutdownTimeout().toNanos() / 2));
	}

	/**
	 * Stops accepting, and returns once every accepted message has an outcome and the
	 * handlers have been told, or have had their time.
	 */
	public void stop() {
		Deadline end;
		this.lifecycle.lock();
		try {
			if (!this.running) {
				return;
			}
			this.running = false;
			end = drain(this.outboxes);
		}
		finally {
			this.lifecycle.unlock();
		}
		Deadline forHandlers = (end.remaining().compareTo(LEAST_TIME_FOR_HANDLERS) > 0) ? end
				: Deadline.after(LEAST_TIME_FOR_HANDLERS);
		this.context.outcomes().drain(forHandlers);
		this.context.callbacks().drain(forHandlers);
	}

	private Deadline drain(List<Outbox> outboxes) {
		BroadcastSettings settings = this.context.settings();
		Deadline end = this.context.clock().after(settings.shutdownTimeout().minus(this.spentOnStopping));
		long forSettling = Math.min(settings.shutdownTimeout().toNanos() / 4, settings.writeTimeout().toNanos());
		Drain drain = new Drain(new Deadline(end.clock(), end.nanoTime() - forSettling), end);
		onEach(outboxes, (outbox) -> outbox.close(drain));
		onEach(outboxes, Outbox::awaitDrain);
		onEach(outboxes, Outbox::finish);
		return end;
	}

	// One outbox's failure must not leave the others' messages without an outcome.
	private static void onEach(List<Outbox> outboxes, Consumer<Outbox> step) {
		for (Outbox outbox : outboxes) {
			try {
				step.accept(outbox);
			}
			catch (RuntimeException | Error ex) {
				logger.error("Stopping failed in {} mode, whose last messages may have no outcome",
						outbox.mode().label(), ex);
			}
		}
	}

	private record Flushed(long pending, long notStored) implements FlushResult {
	}

}
