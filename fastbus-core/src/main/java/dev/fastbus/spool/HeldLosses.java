package dev.fastbus.spool;

import java.util.List;

import dev.fastbus.broadcast.LossNotices;
import dev.fastbus.broadcast.Unit;

/**
 * Tells a spool's {@link LossNotices} where each loss belongs, and keeps the mark on the
 * disk in step with them. Places are counts of the spool's messages. Any thread may call
 * it.
 */
final class HeldLosses {

	// A loss with no channels stands for any.
	private static final Unit UNKNOWN = new Unit(List.of(), false, Unit.Conditions.NONE);

	// The spool can hold more messages than the heap can hold places between them.
	static final int MAX_PLACES = 1_000;

	private final Spool spool;

	private final RecordingAppender log;

	private final LossNotices notices;

	private int places;

	private long lastPlace = -1;

	HeldLosses(Spool spool, RecordingAppender log, LossNotices notices) {
		this.spool = spool;
		this.log = log;
		this.notices = notices;
	}

	synchronized void add(Unit lost) {
		this.log.holdNotice();
		long place = this.spool.entered();
		if (place != this.lastPlace && this.places <= MAX_PLACES) {
			this.places++;
		}
		this.lastPlace = place;
		if (this.places <= MAX_PLACES) {
			this.notices.hold(place, lost);
		}
		release();
	}

	/**
	 * Adds a loss that an earlier process left. Its place is unknown, and a notice that
	 * is late does less harm than one that older messages follow.
	 */
	void addRecovered() {
		add(UNKNOWN);
	}

	/**
	 * Returns how many messages may be sent before the next notice.
	 */
	synchronized long messagesAhead() {
		release();
		return this.notices.firstPlace() - this.spool.settled();
	}

	synchronized void release() {
		if (this.notices.firstPlace() <= this.spool.settled()) {
			this.log.releaseNotice(this::releaseDue);
			this.spool.wake();
		}
	}

	private boolean releaseDue() {
		this.notices.release(this.spool.settled());
		if (!this.notices.isHolding() && this.places > MAX_PLACES) {
			// One notice, at the last of their places, stands for the losses beyond the
			// bound.
			this.notices.hold(this.lastPlace, UNKNOWN);
			this.places = 1;
			this.notices.release(this.spool.settled());
		}
		if (!this.notices.isHolding()) {
			this.places = 0;
			this.lastPlace = -1;
		}
		return this.notices.isHolding();
	}

}
