package dev.fastbus.staging;

import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Staging;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;

/**
 * Looks after {@code sync} messages between their transaction's commit and their place in
 * the log. They are safe in the staging table, so they wait out an outage, and those left
 * at shutdown are deferred.
 */
public final class StagingOutbox implements Outbox {

	private final BroadcastSettings settings;

	private final StagedUnits units;

	private final Mover mover;

	private final MonotonicClock clock;

	private final AtomicLong lastInternalCommit;

	private final ThreadLocal<Long> lastTicketOfThread = new ThreadLocal<>();

	private Drain drain = new Drain(Deadline.after(Duration.ZERO), Deadline.after(Duration.ZERO));

	public StagingOutbox(Staging staging, SendContext context, Duration pollInterval) {
		this.settings = context.settings();
		this.units = new StagedUnits(context);
		this.mover = new Mover(staging, this.units, context, pollInterval);
		this.clock = context.clock();
		this.lastInternalCommit = new AtomicLong(this.mover.movedAsOf());
	}

	/** Holds a transaction back while earlier ones have left too much unmoved. */
	public void awaitRoom(Unit unit) {
		try {
			if (!this.units.awaitRoom(unit, Deadline.after(this.settings.maxWait()))) {
				Status status = status();
				throw new BroadcastRejectedException(Reason.QUEUE_FULL, String.format(Locale.ROOT,
						"No room for a sync message after %dms: %,d committed messages (%,d bytes) wait to be moved "
								+ "into the log and %s. Nothing was accepted. Raise fastbus.queue.max-messages and "
								+ ".max-size.",
						this.settings.maxWait().toMillis(), status.messages(), status.bytes(),
						Outbox.describe(status.lastFailure())), null);
			}
		}
		catch (InterruptedException ex) {
			throw Rejections.interrupted(ex);
		}
	}

	public void committed(Map<Staging.Ref, Unit> staged) {
		this.lastTicketOfThread.set(this.units.add(staged));
		this.mover.wake();
	}

	/**
	 * Hears that a transaction may have committed an internal message, which gets no
	 * outcome.
	 */
	public void committedInternal() {
		this.lastInternalCommit.accumulateAndGet(this.clock.nanoTime(), MonotonicClock::later);
		this.mover.wake();
	}

	/** Waits until the internal messages that were committed here are in the log. */
	public boolean awaitInternalMoved(Deadline deadline) {
		try {
			return this.mover.awaitMovedAsOf(this.lastInternalCommit.get(), deadline);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return false;
		}
	}

	/**
	 * Returns a reading of the clock before which nothing that is still staged was
	 * committed.
	 */
	public long movedAsOf() {
		return this.mover.movedAsOf();
	}

	/** Keeps a direct write from overtaking what the calling thread has committed. */
	public void awaitThreadsUnits() {
		Long ticket = this.units.isEmpty() ? null : this.lastTicketOfThread.get();
		if (ticket == null) {
			return;
		}
		try {
			if (!this.units.awaitThrough(ticket, Deadline.after(this.settings.writeTimeout()))) {
				throw new BroadcastRejectedException(Reason.TRANSACTION,
						"The sync messages of this thread's last transaction must be stored first, and still aren't "
								+ "after fastbus.write-timeout (" + this.settings.writeTimeout().toMillis() + "ms): "
								+ Outbox.describe(this.mover.lastFailure()) + ". Nothing was accepted.",
						null);
			}
			this.lastTicketOfThread.remove();
		}
		catch (InterruptedException ex) {
			throw Rejections.interrupted(ex);
		}
	}

	/** Tells receivers of a unit that its transaction may have committed without. */
	public void giveNotice(Unit lost) {
		this.mover.giveNotice(lost);
	}

	@Override
	public DeliveryMode mode() {
		return DeliveryMode.SYNC;
	}

	@Override
	public void renewIds() {
		this.mover.renewId();
	}

	@Override
	public void start() {
		this.units.open();
		this.mover.start();
	}

	@Override
	public Flush beginFlush() {
		long ticket = this.units.lastTicket();
		return (deadline) -> {
			try {
				this.units.awaitThrough(ticket, deadline);
			}
			catch (InterruptedException ex) {
				Thread.currentThread().interrupt();
			}
			return this.units.countThrough(ticket);
		};
	}

	@Override
	public Status status() {
		return this.units.status().with(this.mover.lastFailure());
	}

	@Override
	public void close(Drain drain) {
		this.drain = drain;
	}

	@Override
	public void awaitDrain() {
		beginFlush().await(this.drain.attempts());
	}

	@Override
	public void finish() {
		try {
			this.mover.stop(this.drain.end());
		}
		finally {
			this.units.close();
		}
	}

}
