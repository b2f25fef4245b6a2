package dev.fastbus.spool;

import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Lane.Drain;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.broadcast.WritePolicy;
import dev.fastbus.broadcast.Writer;
import dev.fastbus.support.LastFailure;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One locked slot with the writer that empties it, whether it is this process's own or an
 * orphan. It runs once, and stops in the three steps of a {@link Lane}.
 */
final class Forwarder {

	private static final Logger logger = LoggerFactory.getLogger(Forwarder.class);

	private static final DeliveryMode MODE = DeliveryMode.STORE_AND_FORWARD;

	private final Slot slot;

	private final BroadcastObserver observer;

	private final Spool spool;

	private final LossNotices losses = new LossNotices();

	private final RecordingAppender log;

	private final SpoolBacklog backlog;

	private final Writer writer;

	Forwarder(Slots.Claim claim, Slots slots, Destination destination, SpoolSettings settings, Delivery delivery) {
		boolean sync = settings.fsync() != Fsync.NEVER;
		this.slot = claim.slot();
		this.observer = delivery.observer();
		this.spool = new Spool(claim, destination, settings.maxSize(), SpoolFiles.isMappable(this.slot.directory()),
				delivery);
		this.log = new RecordingAppender(delivery.log(), this.slot, this.spool.label(), sync);
		this.backlog = new SpoolBacklog(this.spool, this.slot, slots, delivery, this.log, this.losses, sync);
		Delivery watched = new Delivery(this.log, delivery.settings(), delivery.observer(), delivery.failures(),
				delivery.callbacks());
		this.writer = new Writer(MODE.label() + "-" + SpoolFiles.name(this.slot.directory()), watched,
				WritePolicy.of(MODE, delivery.settings()), this.backlog, this.losses);
	}

	void start() {
		long recovered = this.spool.pending();
		if (recovered > 0) {
			logger.info("Forwarding {} message(s) that were left in {}", recovered, this.slot.directory());
			this.observer.recovered(MODE, recovered);
		}
		if (this.log.owesNotice()) {
			this.backlog.heldLosses().addRecovered();
		}
		this.writer.start();
	}

	Spool spool() {
		return this.spool;
	}

	/**
	 * Owes receivers a notice of a unit that never reached the spool.
	 */
	void announceLoss(Unit unit) {
		this.backlog.heldLosses().add(unit);
	}

	boolean isDrained() {
		return this.spool.pending() == 0 && !this.log.owesNotice();
	}

	Lane.Status status() {
		long pending = this.spool.pending();
		LastFailure reading = this.backlog.lastFailure();
		return new Lane.Status(pending, (pending > 0) ? this.spool.size() : 0, this.backlog.oldestAge(),
				(reading != null) ? reading : this.writer.lastFailure());
	}

	void close(Drain drain) {
		this.backlog.close(drain.attempts());
		this.spool.close();
		this.writer.close(drain);
	}

	void awaitDrain() {
		this.writer.awaitDrain();
	}

	/**
	 * Defers what is left and unlocks the slot.
	 */
	void finish() {
		try {
			this.writer.finish();
			this.backlog.abandon();
		}
		finally {
			this.slot.unlock();
		}
	}

}
