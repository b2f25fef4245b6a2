package dev.fastbus.spool;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.FailureReport;
import dev.fastbus.broadcast.Lane;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.log.LastFailure;
import dev.fastbus.log.Threads;
import dev.fastbus.spool.SpoolSettings.Fsync;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The outbox of {@code store-and-forward}: a call returns once its unit is in this
 * process's slot of the spool.
 */
public final class SpoolOutbox implements Outbox {

	private static final Logger logger = LoggerFactory.getLogger(SpoolOutbox.class);

	// Leaves room for the largest unit's channels and lengths.
	private static final long MAX_RECORD_SIZE = 1L << 30;

	private final SpoolSettings settings;

	private final Delivery delivery;

	private final Syncer.Disk disk;

	private final Slots slots;

	private final Limits unitLimits;

	private final long maxWaitNanos;

	private volatile @Nullable Started started;

	private volatile @Nullable IOException writeFailure;

	public SpoolOutbox(SpoolSettings settings, Delivery delivery) {
		this(settings, delivery, SpoolFiles::sync);
	}

	SpoolOutbox(SpoolSettings settings, Delivery delivery, Syncer.Disk disk) {
		Limits queue = delivery.settings().queue();
		this.settings = settings;
		this.delivery = delivery;
		this.disk = disk;
		this.slots = new Slots(settings.directory());
		this.unitLimits = new Limits(queue.messages(), Math.min(queue.bytes(), BroadcastSettings.MAX_UNIT_BYTES));
		this.maxWaitNanos = delivery.settings().maxWait().toNanos();
	}

	@Override
	public DeliveryMode mode() {
		return DeliveryMode.STORE_AND_FORWARD;
	}

	@Override
	public Receipt accept(Unit unit) {
		byte[] record = RecordBody.encode(unit, requireFit(unit), System.currentTimeMillis());
		Started started = this.started;
		if (started == null) {
			throw Rejections.stopped();
		}
		Receipt receipt = append(started.own(), record, unit.count());
		this.delivery.observer().accepted(mode(), unit.count());
		if (this.settings.fsync() == Fsync.ALWAYS) {
			sync(started.syncer());
		}
		return receipt;
	}

	private int requireFit(Unit unit) {
		Rejections.requireFit(unit, this.unitLimits);
		long size = SegmentFormat.HEADER_SIZE + RecordBody.recordSize(unit);
		if (size > Math.min(this.settings.maxSize(), MAX_RECORD_SIZE)) {
			throw new BroadcastRejectedException(Reason.TOO_LARGE, String.format(Locale.ROOT,
					"A unit that takes %,d bytes on disk can never fit: fastbus.spool.max-size is %,d bytes, and "
							+ "one unit may take 1GB at most. Nothing was accepted.",
					size, this.settings.maxSize()), null);
		}
		return (int) size - SegmentFormat.HEADER_SIZE;
	}

	private Receipt append(Forwarder own, byte[] record, int messages) {
		try {
			Receipt receipt = own.spool().append(record, messages, this.maxWaitNanos);
			if (receipt == null) {
				throw own.spool().isClosed() ? Rejections.stopped() : noRoom(own.status());
			}
			if (this.writeFailure != null) {
				this.writeFailure = null;
			}
			return receipt;
		}
		catch (InterruptedException ex) {
			throw Rejections.interrupted(ex);
		}
		catch (IOException ex) {
			this.writeFailure = ex;
			throw new BroadcastRejectedException(Reason.SPOOL_UNAVAILABLE, "Cannot write to fastbus.spool.directory "
					+ this.settings.directory() + " (" + ex + "). Nothing was accepted.", ex);
		}
	}

	private BroadcastRejectedException noRoom(Status status) {
		return new BroadcastRejectedException(Reason.QUEUE_FULL,
				String.format(Locale.ROOT,
						"No room in the spool after %dms: %,d messages (%,d bytes) are waiting and %s. "
								+ "Nothing was accepted. Raise fastbus.spool.max-size.",
						Duration.ofNanos(this.maxWaitNanos).toMillis(), status.messages(), status.bytes(),
						Lane.describe(status.lastFailure())),
				null);
	}

	private static void sync(Syncer syncer) {
		try {
			syncer.sync();
		}
		catch (IOException ex) {
			throw new FastbusException("The message was accepted and will be forwarded, so don't send it again. "
					+ "But fsync failed (" + ex + "), and a power cut could lose it.", ex);
		}
	}

	@Override
	public void acceptAndDiscard(Unit unit, DiscardReason reason, Throwable cause) {
		Outcome outcome = new Outcome.Discarded(reason);
		this.delivery.observer().accepted(mode(), unit.count());
		Started started = this.started;
		if (started != null) {
			started.own().announceLoss(unit);
		}
		this.delivery.failures().report(FailureReport.of(mode(), List.of(unit), outcome, cause, 0));
		new Settlement(outcome, cause).settleReceipts(List.of(unit));
	}

	@Override
	public void start() {
		Forwarder own = Forwarder.start(claim(), this.settings, this.delivery);
		Started started = new Started(own, new Syncer(own.spool(), this.disk),
				new Orphans(this.slots, this.settings, this.delivery),
				Executors.newScheduledThreadPool(2, Threads.factory("spool")));
		this.started = started;
		upkeep(started);
		repeat(started, this.settings.scanInterval(), () -> upkeep(started));
		if (this.settings.fsync() == Fsync.PERIODIC) {
			repeat(started, this.settings.fsyncInterval(), started.syncer()::syncQuietly);
		}
	}

	private Slots.Claim claim() {
		try {
			return this.slots.claim();
		}
		catch (IOException ex) {
			throw new FastbusException("Cannot use fastbus.spool.directory " + this.settings.directory() + " (" + ex
					+ "). It must be a directory in which this user can create and lock files.", ex);
		}
	}

	private void upkeep(Started started) {
		try {
			started.orphans().scan();
			started.own().spool().trimIfIdle();
			this.slots.lookForDamagedFiles();
		}
		catch (RuntimeException | Error ex) {
			logger.error("The upkeep of the spool failed and will be tried again", ex);
		}
	}

	private static void repeat(Started started, Duration interval, Runnable task) {
		long nanos = interval.toNanos();
		var unused = started.timer().scheduleAtFixedRate(task, nanos, nanos, TimeUnit.NANOSECONDS);
	}

	@Override
	public Flush beginFlush() {
		List<Flush> flushes = forwarders().stream().map((forwarder) -> forwarder.spool().beginFlush()).toList();
		return (deadline) -> flushes.stream().mapToLong((flush) -> flush.await(deadline)).sum();
	}

	@Override
	public Status status() {
		return forwarders().stream().map(Forwarder::status).reduce(Status.IDLE, Status::plus);
	}

	/**
	 * Describes the spool without waiting on the disk or the database.
	 * @return a snapshot; damaged files and refused slots are as of the last scan
	 */
	public SpoolStatus spoolStatus() {
		Started started = this.started;
		Status status = status();
		LastFailure lastFailure = status.lastFailure();
		Throwable pausedBy = (lastFailure != null && lastFailure.ongoing() && status.messages() > 0)
				? lastFailure.cause() : null;
		long size = 0;
		long orphanedSize = 0;
		Throwable diskFailure = this.writeFailure;
		if (started != null) {
			size = started.own().spool().size();
			orphanedSize = started.orphans().forwarders().stream().mapToLong((orphan) -> orphan.spool().size()).sum();
			diskFailure = (diskFailure != null) ? diskFailure : started.syncer().failure();
		}
		return new SpoolStatus(size, this.settings.maxSize(), orphanedSize, status.messages(), status.oldestAge(),
				pausedBy, diskFailure, this.slots.damagedFiles(), this.slots.refused());
	}

	@Override
	public void close(Drain drain) {
		Objects.requireNonNull(this.started).orphans().close();
		forwarders().forEach((forwarder) -> forwarder.close(drain));
	}

	@Override
	public void awaitDrain() {
		forwarders().forEach(Forwarder::awaitDrain);
	}

	@Override
	public void finish() {
		Started started = Objects.requireNonNull(this.started);
		started.timer().shutdown();
		if (this.settings.fsync() != Fsync.NEVER) {
			started.syncer().syncQuietly();
		}
		forwarders().forEach(Forwarder::finish);
		this.started = null;
	}

	private List<Forwarder> forwarders() {
		Started started = this.started;
		return (started == null) ? List.of()
				: Stream.concat(Stream.of(started.own()), started.orphans().forwarders().stream()).toList();
	}

	private record Started(Forwarder own, Syncer syncer, Orphans orphans, ScheduledExecutorService timer) {
	}

}
