package dev.fastbus.receive;

import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

import dev.fastbus.Gap;
import dev.fastbus.HistoryException;
import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.StoredBatch;

/**
 * Walks the log from a start to the head that it had when the walk began, holding one
 * page at a time. Only arriving at that very position, batch included, ends the walk.
 */
final class HistoryScan {

	private final LogReader log;

	private final HistoryCall call;

	private final ChannelPattern pattern;

	private final long pageBytes;

	private final ResolvedStart start;

	private volatile Position position;

	private volatile boolean started;

	HistoryScan(LogReader log, HistoryCall call, ChannelPattern pattern, StartPosition from, long pageBytes) {
		this.log = log;
		this.call = call;
		this.pattern = pattern;
		this.pageBytes = pageBytes;
		this.start = call.read((deadline) -> ResolvedStart.resolve(from, log, deadline));
		this.position = this.start.position();
	}

	/**
	 * Returns how far the visitor has come.
	 * @return the position after all that it accepted
	 */
	Position position() {
		return this.position;
	}

	/**
	 * Tells whether {@link #position()} can stand for the start, which it can't while the
	 * start has a gap to tell.
	 * @return whether resuming after the position misses nothing
	 */
	boolean hasStarted() {
		return this.started;
	}

	/**
	 * Visits messages and gaps in order.
	 * @param visitor the visitor
	 * @return {@code true} at the head, or {@code false} if the visitor refused something
	 */
	boolean run(Visitor visitor) {
		Gap gap = this.start.gap();
		if (gap != null && !visit(gap, visitor)) {
			return false;
		}
		this.started = true;
		Position head = this.start.head();
		for (boolean first = true; !this.position.equals(head); first = false) {
			Read read = new Read(this.position, head.sequence(), this.pattern, this.pageBytes, false);
			Page page = this.call.read((deadline) -> this.log.read(read, deadline));
			if (isHeadGone(page) || (page.continuity() == Page.Continuity.RESET && !first)) {
				throw reset();
			}
			boolean intact = page.continuity() == Page.Continuity.INTACT;
			if (!(intact ? visit(page, visitor) : visit(gapBefore(page), visitor))) {
				return false;
			}
		}
		return true;
	}

	// The head ends a batch, so a page that reaches its number must end exactly there.
	private boolean isHeadGone(Page page) {
		Position head = this.start.head();
		if (page.range().head().sequence() < head.sequence()) {
			return true;
		}
		boolean trimmedPastHead = page.continuity() != Page.Continuity.INTACT
				&& page.end().sequence() > head.sequence();
		return !trimmedPastHead && page.end().sequence() >= head.sequence() && !page.end().equals(head);
	}

	private HistoryException reset() {
		return new HistoryException(HistoryException.Reason.LOG_RESET,
				"The log was reset, as by a restore or a failover, while history was read up to sequence "
						+ this.start.head().sequence() + ". What was read may no longer be in it: start again.",
				null);
	}

	// What was trimmed beyond the head is no part of this walk.
	private Gap gapBefore(Page page) {
		Position head = this.start.head();
		Position resume = (page.end().sequence() < head.sequence()) ? page.end() : head;
		if (page.continuity() == Page.Continuity.RESET || this.position.sequence() >= head.sequence()) {
			return new Gap(Gap.Reason.LOG_RESET, OptionalLong.empty(), resume);
		}
		return new Gap(Gap.Reason.EXPIRED, OptionalLong.of(resume.sequence() - this.position.sequence()), resume);
	}

	private boolean visit(Page page, Visitor visitor) {
		for (StoredBatch batch : page.batches()) {
			if (!batch.timestamp().isBefore(this.start.notBefore()) && !visit(batch, visitor)) {
				return false;
			}
		}
		this.position = page.end();
		return true;
	}

	private boolean visit(StoredBatch batch, Visitor visitor) {
		LossNotice notice = batch.notice();
		if (notice != null) {
			return batch.lastSequence() <= this.position.sequence() || !notice.concerns(this.pattern)
					|| visit(new Gap(Gap.Reason.DISCARDED_BY_SENDER, OptionalLong.empty(), batch.end()), visitor);
		}
		Map<String, Boolean> matching = new HashMap<>();
		List<LogMessage> messages = batch.messages();
		int first = (int) Math.max(0, this.position.sequence() + 1 - batch.firstSequence());
		for (int index = first; index < messages.size(); index++) {
			LogMessage message = messages.get(index);
			if (matching.computeIfAbsent(message.channel(), this.pattern::matches) && !message.isExpired()) {
				Position at = batch.positionOf(batch.firstSequence() + index);
				this.call.checkNotCancelled();
				if (!visitor.message(message, at, batch.timestamp())) {
					return false;
				}
				this.position = at;
			}
		}
		return true;
	}

	private boolean visit(Gap gap, Visitor visitor) {
		this.call.checkNotCancelled();
		if (!visitor.gap(gap)) {
			return false;
		}
		this.position = gap.position();
		return true;
	}

	/**
	 * Takes what a scan finds, or returns {@code false} to stop the scan ahead of it.
	 */
	interface Visitor {

		boolean message(LogMessage message, Position position, Instant timestamp);

		boolean gap(Gap gap);

	}

}
