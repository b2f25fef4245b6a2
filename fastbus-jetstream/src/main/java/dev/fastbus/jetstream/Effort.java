package dev.fastbus.jetstream;

import dev.fastbus.support.Deadline;

/**
 * Bounds the records that one call goes through, so that it ends well before its
 * deadline.
 */
final class Effort {

	private static final int MAX_RECORDS = 4096;

	private static final long MAX_BYTES = 64L << 20;

	private final Deadline end;

	private int records;

	private long bytes;

	Effort(Deadline deadline) {
		this.end = Deadline.after(deadline.remaining().dividedBy(4));
	}

	void spend(LogRecord record) {
		this.records++;
		this.bytes += record.size();
	}

	boolean isSpent() {
		return this.records >= MAX_RECORDS || this.bytes >= MAX_BYTES || (this.records > 0 && this.end.hasPassed());
	}

}
