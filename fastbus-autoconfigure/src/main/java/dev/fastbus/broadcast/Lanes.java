package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.FlushResult;
import dev.fastbus.broadcast.Lane.Drain;
import dev.fastbus.log.Deadline;

/**
 * All the lanes of one broadcaster, which start, flush and stop together.
 */
public final class Lanes {

	// What the drain gave up on is reported at its very end, and the handlers need a
	// moment.
	private static final Duration LEAST_TIME_FOR_HANDLERS = Duration.ofSeconds(1);

	private final Delivery delivery;

	private final List<Lane> lanes = new ArrayList<>();

	private final Map<DeliveryMode, Outbox> outboxes = new EnumMap<>(DeliveryMode.class);

	private final ReentrantLock lifecycle = new ReentrantLock();

	private volatile boolean running;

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

	public void start() {
		List<Lane> started = new ArrayList<>();
		this.lifecycle.lock();
		try {
			if (!this.running) {
				for (Lane lane : this.lanes) {
					lane.start();
					started.add(lane);
				}
				this.running = true;
			}
		}
		catch (RuntimeException ex) {
			drain(started);
			throw ex;
		}
		finally {
			this.lifecycle.unlock();
		}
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
		Deadline end = Deadline.after(settings.shutdownTimeout());
		long forSettling = Math.min(settings.shutdownTimeout().toNanos() / 4, settings.writeTimeout().toNanos());
		Drain drain = new Drain(new Deadline(end.nanoTime() - forSettling), end);
		lanes.forEach((lane) -> lane.close(drain));
		lanes.forEach(Lane::awaitDrain);
		lanes.forEach(Lane::finish);
		return end;
	}

	private record Flushed(long pending, long notStored) implements FlushResult {
	}

}
