package dev.fastbus.spool;

import java.util.Objects;
import java.util.UUID;
import java.util.function.BooleanSupplier;

import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The log as one slot's writer sees it. It puts two things on the disk that the writer
 * keeps only in memory: that a unit was refused, before anyone is told so, and that
 * receivers are owed a loss notice, until the log has it.
 */
final class RecordingAppender implements LogAppender {

	private final LogAppender log;

	private final Slot slot;

	private final SlotLabel label;

	private final boolean sync;

	private @Nullable Journal journal;

	private long losses;

	private long noticeTicket;

	private long lossesInNotice;

	private boolean noticeHeld;

	// Mirrors the mark on the disk, which outlives the LossNotices in memory.
	private volatile boolean owesNotice;

	RecordingAppender(LogAppender log, Slot slot, SlotLabel label, boolean sync) {
		this.log = log;
		this.slot = slot;
		this.label = label;
		this.sync = sync;
		this.owesNotice = slot.owesNotice();
	}

	/**
	 * Names the journal whose units are sent next.
	 */
	void sending(Journal journal) {
		this.journal = journal;
	}

	boolean owesNotice() {
		return this.owesNotice;
	}

	/**
	 * Notes a loss that the writer's next new notice will cover. Any thread may call it.
	 */
	synchronized void lost() {
		this.losses++;
		if (!this.owesNotice) {
			this.owesNotice = true;
			this.label.writeQuietly();
			this.slot.setOwesNotice(true, this.sync);
		}
	}

	/**
	 * Notes a loss that no notice covers until it is released.
	 */
	synchronized void holdNotice() {
		this.noticeHeld = true;
		lost();
	}

	/**
	 * Hands held losses to the writer, in one step with noting so.
	 * @param release does it, and says whether any are still held
	 */
	synchronized void releaseNotice(BooleanSupplier release) {
		this.losses++;
		this.noticeHeld = release.getAsBoolean();
	}

	@Override
	public long capacity() {
		return this.log.capacity();
	}

	@Override
	public AppendResult append(Append append, Deadline deadline) {
		return (append.notice() != null) ? appendNotice(append, deadline) : appendMessages(append, deadline);
	}

	private AppendResult appendNotice(Append append, Deadline deadline) {
		if (this.label.destination().id() == null || this.label.foreign() != null) {
			throw new LogException(LogException.Kind.TRANSIENT, "the bus has yet to say which one it is", null);
		}
		noticeLeaves(append.lastTicket());
		AppendResult result = this.log.append(append, deadline);
		noticeStored();
		return result;
	}

	private synchronized void noticeLeaves(long ticket) {
		if (ticket != this.noticeTicket) {
			this.noticeTicket = ticket;
			this.lossesInNotice = this.losses;
		}
	}

	private synchronized void noticeStored() {
		if (this.owesNotice && !this.noticeHeld && this.lossesInNotice == this.losses) {
			this.slot.setOwesNotice(false, this.sync);
			this.owesNotice = false;
		}
	}

	private AppendResult appendMessages(Append append, Deadline deadline) {
		try {
			AppendResult result = this.log.append(append, deadline);
			if (result instanceof AppendResult.Unexpected) {
				refused(append, true);
			}
			return result;
		}
		catch (LogException ex) {
			if (ex.kind() == LogException.Kind.CONTENT && append.firstTicket() == append.lastTicket()) {
				refused(append, false);
			}
			throw ex;
		}
	}

	private void refused(Append append, boolean unexpected) {
		Journal journal = Objects.requireNonNull(this.journal);
		journal.note(journal.settledTicket, append.firstTicket(), unexpected, this.sync);
	}

	@Override
	public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
		return this.log.fence(writer, generation, permanent, deadline);
	}

}
