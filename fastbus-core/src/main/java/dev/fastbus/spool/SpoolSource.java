package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.LockSupport;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BatchSource;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.PendingPublication;
import dev.fastbus.broadcast.Publication;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.LastFailure;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A spool as its writer's source. It reads units, notes their outcomes on the disk, and
 * itself settles the tickets that must not or can't be sent.
 * <p>
 * Only the writer's thread calls it, until {@link #abandon}; its monitor keeps a writer
 * that was left behind from touching the slot after that.
 */
final class SpoolSource implements BatchSource {

	private static final Logger logger = LoggerFactory.getLogger(SpoolSource.class);

	private static final DeliveryMode MODE = DeliveryMode.STORE_AND_FORWARD;

	private static final Duration PAUSE = Duration.ofMillis(250);

	// A batch of many small headers weighs far more than its size says.
	private static final int HEAP_PER_BATCH_BYTE = 4;

	private static final long LEAST_HEAP = 256 * 1024;

	private final Spool spool;

	private final Slot slot;

	private final Slots slots;

	private final SendContext context;

	private final RecordingAppender log;

	private final LossNotices losses;

	private final HeldLosses heldLosses;

	private final boolean sync;

	private final FailureTracker failures;

	private final PendingPublication publication;

	private @Nullable SegmentReader reader;

	private @Nullable Segment readSegment;

	private @Nullable Journal journal;

	// The writer gives these their outcome, even if it was left behind with them.
	private List<Unit> taken = List.of();

	private boolean abandoned;

	private volatile @Nullable Deadline drainEnd;

	private volatile long oldestAcceptedAt;

	private volatile boolean oldestIsKnown;

	SpoolSource(Spool spool, Slot slot, Slots slots, SendContext context, RecordingAppender log, LossNotices losses,
			boolean sync) {
		this.spool = spool;
		this.slot = slot;
		this.slots = slots;
		this.context = context;
		this.log = log;
		this.losses = losses;
		this.heldLosses = new HeldLosses(spool, log, losses);
		this.sync = sync;
		this.publication = new PendingPublication(context.outcomes());
		this.failures = new FailureTracker("Forwarding from " + slot.directory());
	}

	HeldLosses heldLosses() {
		return this.heldLosses;
	}

	@Override
	public @Nullable Slice take(Limits limits, Deadline deadline) {
		finishPublication();
		try {
			if (this.log.owesNotice() && !confirmBus()) {
				noteOldest(this.spool.awaitRange(Deadline.after(Duration.ZERO)));
				return null;
			}
			for (ReadRange range = this.spool.awaitRange(deadline); range != null; range = this.spool
				.awaitRange(deadline)) {
				if (!this.spool.label().isConfirmed()) {
					noteOldest(range);
					// The range may have been another bus's.
					return confirmBus() ? take(limits, Deadline.after(Duration.ZERO)) : null;
				}
				List<Unit> units = read(range, limits);
				if (!units.isEmpty() && !wasRefused(range.journal(), units.get(0))) {
					this.failures.succeeded();
					return handOver(range.journal(), units);
				}
				settleUnsent(range, units);
				this.failures.succeeded();
				if (this.spool.pending() == 0) {
					// The writer has a notice to send before it waits.
					return null;
				}
			}
		}
		catch (IOException | LogException ex) {
			pause(ex);
		}
		catch (InterruptedException ignored) {
			// Only close() stops a writer, which will ask again.
		}
		return null;
	}

	private synchronized @Nullable Slice handOver(Journal journal, List<Unit> units) {
		if (this.abandoned) {
			closeReader();
			return null;
		}
		Slice slice = new Slice(journal.writer, units);
		this.journal = journal;
		this.log.sending(journal);
		setTaken(units);
		return slice;
	}

	/**
	 * Waits a moment, or in a shutdown to its end, for the bus to say which one it is.
	 * @return whether all that the slot holds may be sent
	 */
	private boolean confirmBus() throws IOException, InterruptedException {
		SlotLabel label = this.spool.label();
		if (label.isConfirmed()) {
			return true;
		}
		if (!label.destination().awaitId(Objects.requireNonNullElse(this.drainEnd, Deadline.after(PAUSE)))) {
			return false;
		}
		synchronized (this) {
			if (this.abandoned) {
				return false;
			}
			Label foreign = label.foreign();
			if (foreign != null) {
				moveOut(foreign);
			}
			label.confirm();
			return true;
		}
	}

	/**
	 * Gives what was found here a slot of its own, where its bus can take it.
	 */
	private void moveOut(Label label) throws IOException {
		closeReader();
		Slot target = this.slots.lockEmpty();
		try {
			target.write(label);
			target.setOwesNotice(this.slot.owesNotice(), this.sync);
			long moved;
			while ((moved = this.spool.moveRecoveredJournal(target)) > 0) {
				publishDeferred(moved);
			}
			this.oldestIsKnown = false;
			this.heldLosses.release();
		}
		finally {
			target.unlock();
		}
	}

	private void noteOldest(@Nullable ReadRange range) throws IOException {
		Unit oldest = (range != null) ? next(range, range.journal().settledTicket) : null;
		if (oldest != null) {
			this.oldestAcceptedAt = oldest.acceptedAt();
			this.oldestIsKnown = true;
		}
	}

	/**
	 * Reads the units that follow the last settled ticket without a hole.
	 */
	private List<Unit> read(ReadRange range, Limits limits) throws IOException {
		List<Unit> units = new ArrayList<>();
		long before = range.journal().settledTicket;
		long ticket = before;
		long bytes = 0;
		long heapLeft = Math.max(LEAST_HEAP, HEAP_PER_BATCH_BYTE * Math.min(limits.bytes(), Integer.MAX_VALUE));
		long beforeNotice = this.heldLosses.messagesAhead();
		for (Unit unit = next(range, ticket); unit != null; unit = next(range, ticket)) {
			bytes += unit.size();
			heapLeft -= unit.weight();
			long messages = unit.ticket() - before;
			boolean fits = limits.allow(messages, bytes) && heapLeft >= 0 && messages <= beforeNotice;
			if (unit.ticket() - unit.count() != ticket || (!units.isEmpty() && !fits)) {
				break;
			}
			units.add(unit);
			ticket = unit.ticket();
		}
		return units;
	}

	private @Nullable Unit next(ReadRange range, long after) throws IOException {
		Segment segment = range.segment();
		if (segment == null) {
			return null;
		}
		if (this.reader == null || !segment.equals(this.readSegment)) {
			closeReader();
			this.reader = new SegmentReader(segment.file, range.journal().writer, this.context.clock());
			segment.reader = this.reader;
			this.readSegment = segment;
		}
		Unit unit = this.reader.next(after, range.limit());
		return (unit != null && unit.ticket() <= range.lastTicket()) ? unit : null;
	}

	private static boolean wasRefused(Journal journal, Unit unit) {
		return journal.recovered != null && journal.recovered.refused() == unit.ticket();
	}

	/**
	 * Settles the next tickets, which are unreadable or which the log refused just before
	 * a crash. Discarded means certainly not stored, so the log is asked first if a dead
	 * process may have sent them.
	 */
	private void settleUnsent(ReadRange range, List<Unit> units) throws IOException {
		Journal journal = range.journal();
		long lastTicket;
		if (units.isEmpty()) {
			Unit next = next(range, journal.settledTicket);
			lastTicket = (next != null) ? next.ticket() - next.count() : range.lastTicket();
		}
		else {
			lastTicket = units.get(0).ticket();
		}
		AppendResult.Stored stored = (journal.recovered == null) ? null
				: this.log
					.fence(journal.writer, 0, true, this.context.clock().after(this.context.settings().writeTimeout()))
					.lastStored();
		synchronized (this) {
			if (this.abandoned) {
				return;
			}
			long through = (stored != null)
					? Math.min(Math.min(lastTicket, range.lastKnownTicket()), stored.lastTicket()) : 0;
			if (stored != null && through > journal.settledTicket) {
				publish(journal, List.of(), through, new Settlement(new Outcome.Stored(stored.first(), false), null));
			}
			else if (units.isEmpty()) {
				discard(journal, List.of(), lastTicket, DiscardReason.SPOOL_DAMAGED, describeDamage(range, lastTicket));
			}
			else {
				boolean unexpected = Objects.requireNonNull(journal.recovered).unexpected();
				discard(journal, units.subList(0, 1), lastTicket,
						unexpected ? DiscardReason.UNEXPECTED_SEQUENCE : DiscardReason.REFUSED,
						"The database refused this just before its process ended, which may have reported it already");
			}
		}
	}

	private String describeDamage(ReadRange range, long lastTicket) throws IOException {
		Segment segment = range.segment();
		Path aside = (segment != null) ? this.slot.setAside(segment) : null;
		boolean uncounted = lastTicket > range.lastKnownTicket();
		return "The spool is damaged: messages " + (range.journal().settledTicket + 1) + " to " + lastTicket + " of "
				+ range.journal().directory + " cannot be read"
				+ (uncounted ? " (the last stands for an unknown number, as the file's header is lost too). " : ". ")
				+ ((aside != null) ? "The file is kept as " + aside : "Their file is missing");
	}

	private void discard(Journal journal, List<Unit> units, long lastTicket, DiscardReason reason, String why) {
		publish(journal, units, lastTicket, Settlement.discarded(reason, new FastbusException(why)));
	}

	private void publish(Journal journal, List<Unit> units, long lastTicket, Settlement settlement) {
		this.publication.publish(
				new Publication(MODE, units, lastTicket - journal.settledTicket, settlement).noticeBy(this.losses::add)
					.releaseBy((released, same) -> advance(journal, lastTicket, settlement)));
	}

	private void publishDeferred(long messages) {
		this.publication.publish(new Publication(MODE, List.of(), messages, Settlement.DEFERRED));
	}

	private synchronized void finishPublication() {
		if (!this.abandoned) {
			this.publication.finish();
		}
	}

	@Override
	public synchronized void settle(List<Unit> units, Settlement settlement) {
		if (settlement.outcome() instanceof Outcome.Deferred) {
			return;
		}
		// By ticket, because the call is repeated if it throws.
		long lastTicket = units.get(units.size() - 1).ticket();
		if (!this.taken.isEmpty() && this.taken.get(0).ticket() <= lastTicket) {
			setTaken(this.taken.subList(units.size(), this.taken.size()));
		}
		advance(Objects.requireNonNull(this.journal), lastTicket, settlement);
	}

	private void advance(Journal journal, long lastTicket, Settlement settlement) {
		Throwable cause = settlement.cause();
		if (cause != null && settlement.outcome() instanceof Outcome.Discarded discarded) {
			// The error handlers run later, and a kill may come first.
			logger.warn("Messages {} to {} of {} are {}: {}", journal.settledTicket + 1, lastTicket, journal.directory,
					discarded, cause.getMessage());
			if (settlement.isLoss()) {
				this.log.lost();
			}
		}
		// Once the log has later tickets, only this note tells discarded from stored.
		journal.note(lastTicket, 0, false, this.sync && cause != null);
		if (lastTicket - journal.settledTicket == this.spool.pending()) {
			this.oldestIsKnown = false;
		}
		this.spool.settle(journal, lastTicket, settlement);
		this.heldLosses.release();
		if (journal.recovered != null && journal.pending() == 0) {
			closeReader();
		}
	}

	private void setTaken(List<Unit> units) {
		this.taken = units.isEmpty() ? List.of() : units;
		if (!units.isEmpty()) {
			this.oldestAcceptedAt = units.get(0).acceptedAt();
			this.oldestIsKnown = true;
		}
	}

	private void pause(Exception cause) {
		this.failures.failed(cause);
		closeReader();
		if (!this.spool.isClosed()) {
			LockSupport.parkNanos(PAUSE.toNanos());
		}
	}

	@Override
	public void wake() {
		this.spool.wake();
	}

	@Nullable LastFailure lastFailure() {
		LastFailure own = this.failures.ongoing();
		return (own != null) ? own : this.spool.label().destination().lastFailure();
	}

	void close(Deadline drainEnd) {
		this.drainEnd = drainEnd;
	}

	Duration oldestAge() {
		boolean known = this.oldestIsKnown && this.spool.pending() > 0;
		return Duration.ofNanos(known ? Math.max(0, this.context.clock().nanoTime() - this.oldestAcceptedAt) : 0);
	}

	/**
	 * Defers all that is left, once the writer has finished.
	 */
	synchronized void abandon() {
		this.abandoned = true;
		this.publication.finish();
		long pending = this.spool.pending();
		if (pending > 0) {
			publishDeferred(pending - Unit.count(this.taken));
			logger.warn("{} message(s) stay in {} for the next process that uses the spool", pending,
					this.slot.directory());
		}
		closeReader();
		this.spool.abandon();
	}

	private void closeReader() {
		SegmentReader reader = this.reader;
		this.reader = null;
		if (reader != null) {
			reader.close();
		}
	}

}
