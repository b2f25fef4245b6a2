package dev.fastbus.spool;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Receipt;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.ModeOutbox;
import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.Publication;
import dev.fastbus.broadcast.Rejections;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogIdentity;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * The outbox of {@code store-and-forward}: a call returns once its unit is in this
 * process's slot of the spool.
 */
public final class SpoolOutbox implements ModeOutbox {

	// Leaves room for the largest unit's channels and lengths.
	private static final long MAX_RECORD_SIZE = 1L << 30;

	// Start-up goes on without an answer, and the question is put again.
	private static final Duration FIRST_ANSWER_TIMEOUT = Duration.ofSeconds(2);

	private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

	private final SpoolSettings settings;

	private final SendContext context;

	private final LogIdentity identity;

	private final Disk disk;

	private final Slots slots;

	private final Limits unitLimits;

	private final long maxWaitNanos;

	private volatile @Nullable Started started;

	private final FailureTracker writes = new FailureTracker("Writing to the spool");

	public SpoolOutbox(SpoolSettings settings, SendContext context, LogIdentity identity) {
		this(settings, context, identity, Disk.LOCAL);
	}

	SpoolOutbox(SpoolSettings settings, SendContext context, LogIdentity identity, Disk disk) {

		this.settings = settings;
		this.context = context;
		this.identity = identity;
		this.disk = disk;
		this.slots = new Slots(settings.directory(), disk);
		this.unitLimits = context.settings().unit();
		this.maxWaitNanos = context.settings().maxWait().toNanos();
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
		ReceiptRegistry.Issued receipt = append(started.own(), record, unit.count());
		this.context.observer().accepted(mode(), unit.count());
		if (this.settings.fsync() == Fsync.ALWAYS) {
			sync(started.syncer(), receipt.ticket());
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

	private ReceiptRegistry.Issued append(Forwarder own, byte[] record, int messages) {
		try {
			ReceiptRegistry.Issued receipt = own.spool().append(record, messages, this.maxWaitNanos);
			if (receipt == null) {
				throw own.spool().isClosed() ? Rejections.stopped() : noRoom(own.status());
			}
			this.writes.succeeded();
			return receipt;
		}
		catch (InterruptedException ex) {
			throw Rejections.interrupted(ex);
		}
		catch (IOException ex) {
			this.writes.failed(ex);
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
						Outbox.describe(status.lastFailure())),
				null);
	}

	private static void sync(Syncer syncer, long ticket) {
		try {
			syncer.sync(ticket);
		}
		catch (IOException ex) {
			throw new FastbusException("The message was accepted and will be forwarded, so don't send it again. "
					+ "But fsync failed (" + ex + "), and a power cut could lose it.", ex);
		}
	}

	@Override
	public void acceptAndDiscard(Unit unit, DiscardReason reason, Throwable cause) {
		this.context.observer().accepted(mode(), unit.count());
		this.context.outcomes()
			.publish(new Publication(mode(), List.of(unit), Settlement.discarded(reason, cause))
				.noticeBy((lost) -> announceLoss(unit)));
	}

	@Override
	public boolean announceLoss(Unit unit) {
		Started started = this.started;
		if (started != null) {
			started.own().announceLoss(unit);
		}
		return started != null;
	}

	@Override
	public void start() {
		Destination destination = new Destination(this.identity);
		try {
			destination.ask(this.context.clock().after(FIRST_ANSWER_TIMEOUT));
		}
		catch (LogException ignored) {
			// A loop reports it, if it lasts.
		}
		Slots.Claim claim = claim(destination);
		Forwarder own;
		try {
			own = new Forwarder(claim, this.slots, destination, this.settings, this.context);
			own.start();
		}
		catch (RuntimeException | Error ex) {
			claim.slot().unlock();
			throw ex;
		}
		Syncer syncer = new Syncer(own.spool(), this.disk);
		Orphans orphans = new Orphans(this.slots, destination, this.settings, this.context);
		Started started = new Started(own, syncer, orphans, loops(own.spool(), syncer, orphans, destination));
		this.started = started;
		try {
			// So that a flush right after the start covers the orphans.
			upkeep(own.spool(), orphans);
		}
		catch (IOException | RuntimeException ignored) {
			// Likewise.
		}
		started.loops().forEach(Loop::start);
	}

	private Slots.Claim claim(Destination destination) {
		try {
			return this.slots.claim(destination);
		}
		catch (IOException ex) {
			throw new FastbusException("Cannot use fastbus.spool.directory " + this.settings.directory() + " (" + ex
					+ "). It must be a directory in which this user can create and lock files.", ex);
		}
	}

	private List<Loop> loops(Spool spool, Syncer syncer, Orphans orphans, Destination destination) {
		Backoff backoff = this.context.settings().retry().backoff();
		Loop upkeep = new Loop("spool-upkeep", new FailureTracker("The upkeep of " + this.settings.directory()),
				backoff, () -> upkeep(spool, orphans));
		Loop identify = new Loop("spool-identify", destination.failures(), backoff,
				new Identify(destination, spool, upkeep));
		if (this.settings.fsync() != Fsync.PERIODIC) {
			return List.of(upkeep, identify);
		}
		return List.of(upkeep, identify,
				new Loop("spool-fsync", new FailureTracker("Forcing the spool to the disk"), backoff, () -> {
					Deadline next = this.context.clock().after(this.settings.fsyncInterval());
					syncer.syncQuietly();
					return next.remaining();
				}));
	}

	private Duration upkeep(Spool spool, Orphans orphans) throws IOException {
		spool.label().refresh();
		spool.trim();
		this.slots.lookForDamagedFiles();
		orphans.scan();
		return this.settings.scanInterval();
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
		LastFailure lastWrite = this.writes.ongoing();
		Throwable diskFailure = (lastWrite != null) ? lastWrite.cause() : null;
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
		Started started = this.started;
		if (started != null) {
			started.orphans().close();
		}
		forwarders().forEach((forwarder) -> forwarder.close(drain));
	}

	@Override
	public void awaitDrain() {
		forwarders().forEach(Forwarder::awaitDrain);
	}

	@Override
	public void finish() {
		Started started = this.started;
		if (started == null) {
			return;
		}
		started.loops().forEach(Loop::abort);
		Deadline deadline = Deadline.after(STOP_TIMEOUT);
		started.loops().forEach((loop) -> loop.join(deadline));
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

	/**
	 * Asks the bus for its id until it answers, and again while messages are accepted:
	 * the database can be made anew under a running process.
	 */
	private final class Identify implements Loop.Step {

		private final Destination destination;

		private final Spool spool;

		private final Loop upkeep;

		private long askedAtTicket;

		Identify(Destination destination, Spool spool, Loop upkeep) {
			this.destination = destination;
			this.spool = spool;
			this.upkeep = upkeep;
		}

		@Override
		public Duration run() {
			String known = this.destination.id();
			if (known == null || this.spool.live().lastTicket != this.askedAtTicket) {
				ask(known);
			}
			return SpoolOutbox.this.settings.scanInterval();
		}

		private void ask(@Nullable String known) {
			long ticket = this.spool.live().lastTicket;
			try {
				this.destination
					.ask(SpoolOutbox.this.context.clock().after(SpoolOutbox.this.context.settings().writeTimeout()));
				this.askedAtTicket = ticket;
			}
			catch (LogException ex) {
				// Once the bus is known, its outages are the writer's to report.
				if (known == null) {
					throw ex;
				}
			}
			if (!Objects.equals(known, this.destination.id())) {
				this.upkeep.wake();
			}
		}

	}

	private record Started(Forwarder own, Syncer syncer, Orphans orphans, List<Loop> loops) {
	}

}
