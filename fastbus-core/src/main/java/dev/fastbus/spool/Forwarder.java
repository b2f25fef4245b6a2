package dev.fastbus.spool;

import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.broadcast.WritePolicy;
import dev.fastbus.broadcast.WriterThread;
import dev.fastbus.support.LastFailure;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One locked slot with the writer that empties it, whether it is this process's own or an
 * orphan. It runs once, and stops in the three steps of an {@link Outbox}.
 */
final class Forwarder {

	private static final Logger logger = LoggerFactory.getLogger(Forwarder.class);

	private static final DeliveryMode MODE = DeliveryMode.STORE_AND_FORWARD;

	private final Slot slot;

	private final BroadcastObserver observer;

	private final Spool spool;

	private final LossNotices losses = new LossNotices();

	private final RecordingAppender log;

	private final SpoolSource source;

	private final WriterThread writer;

	Forwarder(Slots.Claim claim, Slots slots, Destination destination, SpoolSettings settings, SendContext context) {
		boolean sync = settings.fsync() != Fsync.NEVER;
		this.slot = claim.slot();
		this.observer = context.observer();
		this.spool = new Spool(claim, destination, settings.maxSize(), SpoolFiles.isMappable(this.slot.directory()),
				context);
		this.log = new RecordingAppender(context.log(), this.slot, this.spool.label(), sync);
		this.source = new SpoolSource(this.spool, this.slot, slots, context, this.log, this.losses, sync);
		SendContext watched = context.withLog(this.log);
		this.writer = new WriterThread(MODE.label() + "-" + SpoolFiles.name(this.slot.directory()), watched,
				WritePolicy.of(MODE, context.settings()), this.source, this.losses);
	}

	void start() {
		long recovered = this.spool.pending();
		if (recovered > 0) {
			logger.info("Forwarding {} message(s) that were left in {}", recovered, this.slot.directory());
			this.observer.recovered(MODE, recovered);
		}
		if (this.log.owesNotice()) {
			this.source.heldLosses().addRecovered();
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
		this.source.heldLosses().add(unit);
	}

	boolean isDrained() {
		return this.spool.pending() == 0 && !this.log.owesNotice();
	}

	Outbox.Status status() {
		long pending = this.spool.pending();
		LastFailure reading = this.source.lastFailure();
		return new Outbox.Status(pending, (pending > 0) ? this.spool.size() : 0, this.source.oldestAge(),
				(reading != null) ? reading : this.writer.lastFailure());
	}

	void close(Drain drain) {
		this.source.close(drain.attempts());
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
			this.source.abandon();
		}
		finally {
			this.slot.unlock();
		}
	}

}
