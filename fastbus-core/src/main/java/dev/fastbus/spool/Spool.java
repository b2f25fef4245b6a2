package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

import dev.fastbus.broadcast.Outbox;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Locks;
import org.jspecify.annotations.Nullable;

/**
 * The queue in one slot: its recovered journals, and then the journal that this process
 * appends to. One lock guards it. Encoding, reading and fsync happen outside that lock,
 * and the figures can be read without it. It is no {@code MemoryQueue}, since it holds no
 * units, and its room is freed by the file.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // The figures change only under the lock.
final class Spool {

	// Segments start small and double, so an idle spool takes little room and a busy one
	// seldom changes files. Several must fit under the cap, as room is freed by the file.
	private static final long FIRST_SEGMENT_SIZE = 64 * 1024;

	private static final long LARGEST_SEGMENT_SIZE = 4 * 1024 * 1024;

	private static final int LEAST_SEGMENTS = 8;

	private final ReentrantLock lock = new ReentrantLock();

	private final Condition hasWork = this.lock.newCondition();

	private final Condition hasRoom = this.lock.newCondition();

	private final Condition progressed = this.lock.newCondition();

	private final Slot slot;

	private final long maxSize;

	private final boolean mapped;

	private final Linger linger;

	private final Deque<Journal> journals;

	private final Journal live;

	private final SlotLabel label;

	private final ReceiptRegistry receipts;

	// Settled, but still on the disk and under the cap: another program may hold a file.
	private final Deque<Segment> spent = new ArrayDeque<>();

	private final FailureTracker deletions;

	private long receiptsSettledThrough;

	private @Nullable SegmentWriter active;

	private long segmentSize = FIRST_SEGMENT_SIZE;

	private long ticketAtLastTrim;

	// Counts of messages over all journals. They leave in order, so a flush needs no
	// more.
	private volatile long entered;

	private volatile long settled;

	private long flushed;

	private volatile long size;

	private boolean woken;

	private volatile boolean closed;

	Spool(Slots.Claim claim, Destination destination, long maxSize, boolean mapped, SendContext context) {
		this.slot = claim.slot();
		this.maxSize = maxSize;
		this.mapped = mapped;
		this.linger = new Linger(context.settings(), context.clock());
		this.receipts = new ReceiptRegistry(context.callbacks());
		this.deletions = new FailureTracker("Deleting a forwarded segment in " + this.slot.directory());
		this.live = Journal.after(claim.journals(), this.slot.directory(), context.origin().newWriterId());
		this.journals = new ArrayDeque<>(claim.journals());
		this.journals.add(this.live);
		this.label = new SlotLabel(this.slot, destination, claim.busId(), List.copyOf(this.journals));
		this.entered = claim.journals().stream().mapToLong(Journal::pending).sum();
		this.size = claim.journals()
			.stream()
			.flatMap((journal) -> journal.segments.stream())
			.mapToLong((file) -> file.size)
			.sum();
		Locks.run(this.lock, () -> claim.journals().forEach(this::removeSettled));
	}

	/**
	 * Appends a record, waiting for room if need be.
	 * @return its receipt, or {@code null} if there was no room in time or the spool is
	 * closed
	 */
	ReceiptRegistry.@Nullable Issued append(byte[] record, int messages, long maxWaitNanos)
			throws IOException, InterruptedException {
		this.lock.lock();
		try {
			SegmentWriter writer = awaitRoom(record, maxWaitNanos);
			if (writer == null) {
				return null;
			}
			// First, so that nothing can fail between the record and its count.
			ReceiptRegistry.Issued receipt = this.receipts.issue(this.live.lastTicket + 1);
			write(writer, record, messages);
			this.live.lastTicket = writer.segment().lastTicket;
			this.entered += messages;
			this.linger.add(messages, record.length);
			this.hasWork.signal();
			return receipt;
		}
		finally {
			this.lock.unlock();
		}
	}

	private @Nullable SegmentWriter awaitRoom(byte[] record, long nanos) throws IOException, InterruptedException {
		long needed = SegmentFormat.HEADER_SIZE + (long) record.length;
		for (long remaining = nanos; !this.closed; remaining = this.hasRoom.awaitNanos(remaining)) {
			if (this.active != null && this.active.hasRoomFor(record)) {
				return this.active;
			}
			seal();
			if (this.size + needed <= this.maxSize) {
				return startSegment(needed);
			}
			if (remaining <= 0) {
				break;
			}
			hurry();
		}
		return null;
	}

	private SegmentWriter startSegment(long needed) throws IOException {
		this.label.write();
		this.live.create();
		long room = Math.min(this.maxSize - this.size, this.live.directory.toFile().getUsableSpace() / 2);
		long wanted = Math.min(this.segmentSize, Math.min(this.maxSize / LEAST_SEGMENTS, room));
		// Stays small if this fails, since a quota may allow less than the disk does.
		long nextSize = Math.min(2 * this.segmentSize, LARGEST_SEGMENT_SIZE);
		this.segmentSize = FIRST_SEGMENT_SIZE;
		SegmentWriter writer = SegmentWriter.create(this.live, (int) Math.max(needed, wanted), this.mapped);
		this.active = writer;
		this.live.segments.add(writer.segment());
		this.size += writer.segment().size;
		this.segmentSize = nextSize;
		return writer;
	}

	private void write(SegmentWriter writer, byte[] record, int messages) throws IOException {
		try {
			writer.append(record, messages);
		}
		catch (IOException | RuntimeException | Error ex) {
			// Sealing cuts off what was written, so a rejected record can't be recovered.
			seal();
			throw ex;
		}
	}

	private void seal() {
		if (this.active != null) {
			Segment segment = this.active.segment();
			long before = segment.size;
			this.active.seal();
			this.active = null;
			this.size -= before - segment.size;
			if (segment.lastTicket < segment.firstTicket) {
				deleteEmpty(this.live.segments.removeLast());
			}
			else if (segment.lastTicket <= this.live.settledTicket) {
				removeSettled(this.live);
			}
		}
	}

	// Never tried again, as the next segment takes its name and so replaces it.
	private void deleteEmpty(Segment segment) {
		this.size -= segment.size;
		delete(segment);
	}

	/**
	 * Gives back the segments that could not be deleted so far, and a large one that
	 * holds nothing to forward and has not been written since the last call.
	 */
	void trim() {
		Locks.run(this.lock, () -> {
			if (this.live.pending() == 0 && this.live.lastTicket == this.ticketAtLastTrim) {
				this.segmentSize = FIRST_SEGMENT_SIZE;
				if (this.active != null && this.active.segment().size > FIRST_SEGMENT_SIZE) {
					seal();
					this.hasRoom.signalAll();
				}
			}
			this.ticketAtLastTrim = this.live.lastTicket;
			deleteSpent();
		});
	}

	/**
	 * Waits for something to forward.
	 * @return where it is, or {@code null} if there is nothing by the deadline or a wake
	 */
	@Nullable ReadRange awaitRange(Deadline deadline) throws InterruptedException {
		this.lock.lock();
		try {
			long wait;
			while (!this.woken
					&& (wait = (pending() > 0) ? this.linger.nanosLeft(pending()) : deadline.remainingNanos()) > 0) {
				this.hasWork.awaitNanos(wait);
			}
			this.woken = false;
			this.linger.reset();
			return (pending() > 0) ? ReadRange.of(this.journals.getFirst()) : null;
		}
		finally {
			this.lock.unlock();
		}
	}

	void wake() {
		Locks.run(this.lock, () -> {
			this.woken = true;
			this.hasWork.signal();
		});
	}

	private void hurry() {
		this.linger.end();
		this.hasWork.signal();
	}

	/**
	 * Gives the oldest journal's tickets up to the given one their outcome: frees their
	 * room, then settles their receipts, then releases flushes. It can be repeated.
	 */
	void settle(Journal journal, long lastTicket, Settlement settlement) {
		try {
			Locks.run(this.lock, () -> {
				this.settled += lastTicket - journal.settledTicket;
				journal.settledTicket = lastTicket;
				removeSettled(journal);
			});
		}
		finally {
			if (journal.recovered == null) {
				settleReceipts(journal.settledTicket, settlement);
			}
			releaseFlushes();
		}
	}

	private void settleReceipts(long lastTicket, Settlement settlement) {
		if (lastTicket > this.receiptsSettledThrough) {
			this.receipts.settle(this.receiptsSettledThrough + 1, lastTicket, settlement);
			this.receiptsSettledThrough = lastTicket;
		}
	}

	/**
	 * Moves the oldest recovered journal, of which nothing has been taken, to another
	 * slot.
	 * @return how many messages it holds, or 0 if there is no such journal
	 */
	long moveRecoveredJournal(Slot target) throws IOException {
		this.lock.lock();
		try {
			Journal journal = this.journals.getFirst();
			if (journal.recovered == null) {
				return 0;
			}
			long bytes = journal.segments.stream().mapToLong((segment) -> segment.size).sum();
			Files.move(journal.directory, target.directory().resolve(SpoolFiles.name(journal.directory)),
					StandardCopyOption.ATOMIC_MOVE);
			this.journals.removeFirst();
			this.size -= bytes;
			this.settled += journal.pending();
			this.hasRoom.signalAll();
			releaseFlushes();
			return journal.pending();
		}
		finally {
			this.lock.unlock();
		}
	}

	private void removeSettled(Journal journal) {
		int keep = (journal.recovered == null && this.active != null) ? 1 : 0;
		while (journal.segments.size() > keep && journal.segments.getFirst().lastTicket <= journal.settledTicket) {
			this.spent.add(journal.segments.removeFirst());
		}
		boolean done = journal.recovered != null && journal.pending() == 0;
		if (done) {
			this.journals.remove(journal);
		}
		try {
			deleteSpent();
		}
		finally {
			if (done) {
				journal.close();
			}
		}
	}

	// Oldest first and no further than a failure, or a hole would look like damage.
	private void deleteSpent() {
		while (!this.spent.isEmpty() && delete(this.spent.getFirst())) {
			this.size -= this.spent.removeFirst().size;
			this.hasRoom.signalAll();
		}
	}

	private boolean delete(Segment segment) {
		try {
			this.slot.delete(segment, this.mapped);
			this.deletions.succeeded();
			return true;
		}
		catch (IOException ex) {
			this.deletions.failed(ex);
			return false;
		}
	}

	private void releaseFlushes() {
		Locks.run(this.lock, () -> {
			this.flushed = this.settled;
			this.progressed.signalAll();
		});
	}

	Outbox.Flush beginFlush() {
		long target = this.entered;
		Locks.run(this.lock, this::hurry);
		return (deadline) -> awaitSettled(target, deadline);
	}

	private long awaitSettled(long target, Deadline deadline) {
		this.lock.lock();
		try {
			while (this.flushed < target && !deadline.hasPassed()) {
				this.progressed.awaitNanos(deadline.remainingNanos());
			}
			return Math.max(0, target - this.flushed);
		}
		catch (InterruptedException ex) {
			Thread.currentThread().interrupt();
			return Math.max(0, target - this.flushed);
		}
		finally {
			this.lock.unlock();
		}
	}

	/**
	 * Returns the files of this process's journal that hold tickets after the given one.
	 */
	List<Path> filesAfter(long ticket) {
		List<Path> files = new ArrayList<>();
		Locks.run(this.lock,
				() -> this.live.segments.stream()
					.filter((segment) -> segment.lastTicket > ticket)
					.forEach((segment) -> files.add(segment.file)));
		return files;
	}

	SlotLabel label() {
		return this.label;
	}

	Journal live() {
		return this.live;
	}

	long pending() {
		// Read first, so that a race can't make the result negative.
		long settled = this.settled;
		return this.entered - settled;
	}

	/** Counts the messages that were ever in the queue. */
	long entered() {
		return this.entered;
	}

	/** Counts those that have left it, which they do in order. */
	long settled() {
		return this.settled;
	}

	long size() {
		return this.size;
	}

	boolean isClosed() {
		return this.closed;
	}

	void close() {
		Locks.run(this.lock, () -> {
			this.closed = true;
			seal();
			hurry();
			this.hasRoom.signalAll();
		});
	}

	/**
	 * Leaves what is pending on the disk, as deferred. The spool must be closed.
	 */
	void abandon() {
		Locks.run(this.lock, () -> {
			this.settled = this.entered;
			if (this.live.pending() > 0) {
				this.live.note(this.live.settledTicket, 0, false, false);
			}
			deleteSpent();
			this.journals.forEach(Journal::close);
		});
		settleReceipts(this.live.lastTicket, Settlement.DEFERRED);
		releaseFlushes();
	}

}
