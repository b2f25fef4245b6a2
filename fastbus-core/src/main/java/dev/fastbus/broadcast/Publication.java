package dev.fastbus.broadcast;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

import dev.fastbus.DeliveryMode;

/**
 * One outcome on its way through {@link Outcomes}. It remembers how far it has come, so
 * that publishing it again after an error goes on and counts nothing twice. Not
 * thread-safe.
 */
public final class Publication {

	private final DeliveryMode mode;

	private final List<Unit> units;

	private final long count;

	private final Settlement settlement;

	private int attempts;

	private Consumer<List<Unit>> notice = (lost) -> {
	};

	private BiConsumer<List<Unit>, Settlement> release = (units, settlement) -> settlement.settleReceipts(units);

	private boolean counted;

	public Publication(DeliveryMode mode, List<Unit> units, Settlement settlement) {
		this(mode, units, Unit.count(units), settlement);
	}

	/**
	 * Creates a publication of messages that need not be at hand, as in a spool.
	 * @param mode their mode
	 * @param units their units, or none
	 * @param count how many messages there are
	 * @param settlement what became of them
	 */
	public Publication(DeliveryMode mode, List<Unit> units, long count, Settlement settlement) {
		this.mode = mode;
		this.units = units;
		this.count = count;
		this.settlement = settlement;
	}

	public Publication afterAttempts(int attempts) {
		this.attempts = attempts;
		return this;
	}

	/**
	 * Says how receivers are told, if the outcome is a {@link Settlement#isLoss() loss}.
	 * By default they aren't.
	 * @param notice owes them a notice; it may be repeated
	 * @return this publication
	 */
	public Publication noticeBy(Consumer<List<Unit>> notice) {
		this.notice = notice;
		return this;
	}

	/**
	 * Says how the outbox lets go of the units. By default no outbox holds them, and only
	 * their receipts are settled.
	 * @param release keeps the contract of {@link BatchSource#settle}
	 * @return this publication
	 */
	public Publication releaseBy(BiConsumer<List<Unit>, Settlement> release) {
		this.release = release;
		return this;
	}

	DeliveryMode mode() {
		return this.mode;
	}

	long count() {
		return this.count;
	}

	Settlement settlement() {
		return this.settlement;
	}

	FailureReport toReport(String bus, Throwable cause) {
		return new FailureReport(bus, this.mode, List.copyOf(this.units), this.count, this.settlement.outcome(), cause,
				this.attempts);
	}

	void oweNotice() {
		this.notice.accept(this.units);
	}

	boolean isCounted() {
		return this.counted;
	}

	void counted() {
		this.counted = true;
	}

	void release() {
		this.release.accept(this.units, this.settlement);
	}

}
