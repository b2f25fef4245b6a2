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
import dev.fastbus.broadcast.Lane.Drain;
import dev.fastbus.support.Deadline;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All the lanes of one broadcaster, which start, flush and stop together.
 */
public final class Lanes {

	private static final Logger logger = LoggerFactory.getLogger(Lanes.class);

	// What the drain gave up on is reported at its very end, and the handlers need a
	// moment.
	private static final Duration LEAST_TIME_FOR_HANDLERS = Duration.ofSeconds(1);

	private final Delivery delivery;

	private final List<Lane> lanes = new ArrayList<>();

	private final Map<DeliveryMode, Outbox> outboxes = new EnumMap<>(DeliveryMode.class);

	private final ReentrantLock lifecycle = new ReentrantLock();

	private volatile boolean running;

	private volatile Duration spentOnStopping = Duration.ZERO;

	/**
	 * Creates the lanes, stopped.
	 * @param delivery the shared parts
	 * @param others lanes beyond the outboxes of the modes that queue in memory
	 */
	public Lanes(Delivery delivery, List<? extends Lane> others) {
		this.delivery = delivery;
		for (DeliveryMode mode : List.of(DeliveryMode.SYNC, DeliveryMode.RETRY, DeliveryMode.REPORT_AND_DISCARD)) {
			this.lanes.add(new MemoryOutbox(mode, delivery));
		}
		this.lanes.addAll(others);
		for (Lane lane : this.lanes) {
			if (lane instanceof Outbox outbox) {
				this.outboxes.put(outbox.mode(), outbox);
			}
		}
	}

	Delivery delivery() {
		return this.delivery;
	}

	Limits unitLimits() {
		return this.delivery.settings().unit();
	}

	public boolean supports(DeliveryMode mode) {
		return this.outboxes.containsKey(mode);
	}

	Outbox outbox(DeliveryMode mode) {
		Outbox outbox = this.outboxes.get(mode);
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
	 * @return the sum of its lanes
	 */
	public Lane.Status status(DeliveryMode mode) {
		return this.lanes.stream()
			.filter((lane) -> lane.mode() == mode)
			.map(Lane::status)
			.reduce(Lane.Status.IDLE, Lane.Status::plus);
	}

	public FlushResult flush(Deadline deadline) {
		List<Lane.Flush> flushes = this.lanes.stream().map(Lane::beginFlush).toList();
		flushes.forEach((flush) -> flush.await(deadline));
		// Asked again, because the first lanes went on settling during the wait for the
		// last.
		Deadline now = Deadline.after(Duration.ZERO);
		long pending = flushes.stream().mapToLong((flush) -> flush.await(now)).sum();
		return new Flushed(pending, this.delivery.failures().notStored());
	}

	public boolean isRunning() {
		return this.running;
	}

	/**
	 * Starts the lanes. If they run already they take new writer ids, since a checkpoint
	 * may have been taken without stopping them.
	 */
	public void start() {
		List<Lane> started = new ArrayList<>();
		this.lifecycle.lock();
		try {
			if (this.running) {
				this.lanes.forEach(Lane::renewIds);
			}
			else {
				this.spentOnStopping = Duration.ZERO;
				for (Lane lane : this.lanes) {
					lane.start();
					started.add(lane);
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
		long start = System.nanoTime();
		flush(Deadline.after(this.delivery.settings().shutdownTimeout().dividedBy(2)));
		this.spentOnStopping = Duration
			.ofNanos(Math.min(System.nanoTime() - start, this.delivery.settings().shutdownTimeout().toNanos() / 2));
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
			end = drain(this.lanes);
		}
		finally {
			this.lifecycle.unlock();
		}
		Deadline forHandlers = (end.remaining().compareTo(LEAST_TIME_FOR_HANDLERS) > 0) ? end
				: Deadline.after(LEAST_TIME_FOR_HANDLERS);
		this.delivery.failures().drain(forHandlers);
		this.delivery.callbacks().drain(forHandlers);
	}

	private Deadline drain(List<Lane> lanes) {
		BroadcastSettings settings = this.delivery.settings();
		Deadline end = Deadline.after(settings.shutdownTimeout().minus(this.spentOnStopping));
		long forSettling = Math.min(settings.shutdownTimeout().toNanos() / 4, settings.writeTimeout().toNanos());
		Drain drain = new Drain(new Deadline(end.nanoTime() - forSettling), end);
		onEach(lanes, (lane) -> lane.close(drain));
		onEach(lanes, Lane::awaitDrain);
		onEach(lanes, Lane::finish);
		return end;
	}

	// One lane's failure must not leave the others' messages without an outcome.
	private static void onEach(List<Lane> lanes, Consumer<Lane> step) {
		for (Lane lane : lanes) {
			try {
				step.accept(lane);
			}
			catch (RuntimeException | Error ex) {
				logger.error("Stopping failed in {} mode, whose last messages may have no outcome", lane.mode().label(),
						ex);
			}
		}
	}

	private record Flushed(long pending, long notStored) implements FlushResult {
	}

}
