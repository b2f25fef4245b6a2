package dev.fastbus.spool;

import org.jspecify.annotations.Nullable;

/**
 * Where the oldest unsettled tickets of a spool should be, as seen under its lock.
 *
 * @param run their run
 * @param segment their segment, or {@code null} if there is no file for them
 * @param limit where its records end
 * @param lastTicket the last of the tickets
 */
record Head(Run run, @Nullable Segment segment, long limit, long lastTicket) {

	static Head of(Run run) {
		Segment segment = run.segments.peekFirst();
		if (segment == null) {
			return new Head(run, null, 0, run.lastTicket);
		}
		if (segment.firstTicket > run.settledTicket + 1) {
			return new Head(run, null, 0, segment.firstTicket - 1);
		}
		return new Head(run, segment, segment.limit, segment.lastTicket);
	}

	/**
	 * Returns the last ticket that surely was a message's.
	 */
	long lastKnownTicket() {
		return (this.segment != null && this.segment.endUnknown) ? this.lastTicket - 1 : this.lastTicket;
	}

}
