package dev.fastbus.jetstream;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Supplier;

import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * Goes through retained records in one direction, asking ahead, and checks that each
 * links to the one before.
 */
final class Walk {

	private static final int SMALL_RECORD = 64 * 1024;

	private static final int MOST_SMALL_AHEAD = 16;

	private static final int MOST_LARGE_AHEAD = 2;

	private final RecordLog log;

	private final LogRecord tip;

	private final boolean forward;

	private final Deadline deadline;

	private final Deque<Supplier<LogRecord>> asked = new ArrayDeque<>();

	private long nextOffset;

	private int ahead = 1;

	private @Nullable Position link;

	private @Nullable LogRecord peeked;

	private Walk(RecordLog log, LogRecord tip, boolean forward, long from, @Nullable Position link, Deadline deadline) {
		this.log = log;
		this.tip = tip;
		this.forward = forward;
		this.nextOffset = from;
		this.link = link;
		this.deadline = deadline;
	}

	static Walk fromFloor(RecordLog log, LogRecord tip, Deadline deadline) {
		Header.Floor floor = tip.header().floor();
		return new Walk(log, tip, true, floor.offset() + 1, floor.position(), deadline);
	}

	static Walk forward(RecordLog log, LogRecord tip, long from, Deadline deadline) {
		return new Walk(log, tip, true, from, null, deadline);
	}

	static Walk backward(RecordLog log, LogRecord tip, long from, Deadline deadline) {
		return new Walk(log, tip, false, from, null, deadline);
	}

	/** Returns the next record, or {@code null} past the tip or at the floor. */
	@Nullable LogRecord next() {
		LogRecord next = peek();
		this.peeked = null;
		return next;
	}

	@Nullable LogRecord peek() {
		if (this.peeked == null) {
			while (this.asked.size() < this.ahead && this.nextOffset <= this.tip.offset()
					&& this.nextOffset > this.tip.header().floor().offset()) {
				this.asked.add(this.log.fetch(this.tip, this.nextOffset, this.deadline));
				this.nextOffset += this.forward ? 1 : -1;
			}
			this.peeked = this.asked.isEmpty() ? null : linked(this.asked.remove().get());
		}
		return this.peeked;
	}

	private LogRecord linked(LogRecord record) {
		Header header = record.header();
		if (this.link != null && !this.link.equals(this.forward ? header.before() : header.head())) {
			throw new RecordLog.Break(this.forward ? record.offset() : record.offset() + 1);
		}
		this.link = this.forward ? header.head() : header.before();
		this.ahead = Math.min(2 * this.ahead, (record.size() < SMALL_RECORD) ? MOST_SMALL_AHEAD : MOST_LARGE_AHEAD);
		return record;
	}

}
