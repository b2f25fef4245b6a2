package dev.fastbus.spool;

import org.jspecify.annotations.Nullable;

/**
 * Where the oldest unsettled tickets of a spool should be, as seen under its lock.
 *
 * @param journal their journal
 * @param segment their segment, or {@code null} if there is no file for them
 * @param limit where its records end
 * @param lastTicket the last of the tickets
 */
record ReadRange(Journal journal, @Nullable Segment segment, long limit, long lastTicket) {

	static ReadRange of(Journal journal) {
		Segment segment = journal.segments.peekFirst();
		if (segment == null) {
			return new ReadRange(journal, null, 0, journal.lastTicket);
		}
		if (segment.firstTicket > journal.settledTicket + 1) {
			return new ReadRange(journal, null, 0, segment.firstTicket - 1);
		}
		return new ReadRange(journal, segment, segment.limit, segment.lastTicket);
	}

	/**
	 * Returns the last ticket that surely was a message's.
	 */
	long lastKnownTicket() {
		return (this.segment != null && this.segment.endUnknown) ? this.lastTicket - 1 : this.lastTicket;
	}

}
