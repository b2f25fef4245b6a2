package dev.fastbus.campaign.check;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.check.AuditedLog.Branch;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Listener;
import dev.fastbus.campaign.history.Sender;
import org.jspecify.annotations.Nullable;

/**
 * Walks the log alongside one receiver. From one call to the next, the receiver must move
 * forward within one primary's history and pass over nothing that concerns it, unless the
 * call is a gap that says so. Each key of a partitioned listener is a receiver of its
 * own, except that all keys share the gaps.
 */
final class ReceiverCheck {

	static final int ALL_KEYS = -1;

	private final String name;

	private final Listener listener;

	private final int key;

	private final AuditedLog log;

	private final Violations violations;

	// Where the last call left it. A receiver may start anywhere.
	private long sequence = -1;

	private long batch;

	ReceiverCheck(String name, Listener listener, int key, AuditedLog log, Violations violations) {
		this.name = name;
		this.listener = listener;
		this.key = key;
		this.log = log;
		this.violations = violations;
	}

	void check(List<Event> events) {
		for (Event event : events) {
			if (event.kind() == Event.Kind.CAUGHT_UP) {
				if (this.sequence < event.sequence()) {
					checkWay(this.log.main(), event.sequence() + 1);
				}
				continue;
			}
			if (sharesGaps() && event.kind() == Event.Kind.GAP_EXPIRED && event.sequence() <= this.sequence) {
				// Retention overtook a slower partition.
				continue;
			}
			Branch branch = this.log.branchOf(event.sequence(), event.batch());
			if (event.sequence() > 0 && (branch == null || !branch.mayBeKnown())) {
				wrong(event, "which no primary acknowledged");
			}
			else {
				check(event, (branch != null) ? branch : this.log.main());
			}
			this.sequence = event.sequence() + event.count() - 1;
			this.batch = event.batch();
		}
	}

	private void check(Event event, Branch branch) {
		switch (event.kind()) {
			case MESSAGE, GAP_NOTICE -> {
				if (!isTrue(event, branch.at(event.sequence()))) {
					wrong(event, "but the log has something else there");
				}
				if (event.sequence() <= this.sequence) {
					wrong(event, "again, or out of order");
				}
				else {
					checkWay(branch, event.sequence());
				}
			}
			case GAP_EXPIRED -> checkExpiry(event);
			case GAP_RESET -> {
				if (this.log.tails().stream().noneMatch((tail) -> tail.lagging() && (sharesGaps() || mayBeIn(tail)))) {
					wrong(event, "although none of its history was lost");
				}
			}
			case OVERDUE -> wrong(event, "after its time to live");
			default -> wrong(event, "which is not as it was sent");
		}
	}

	private boolean isTrue(Event event, @Nullable Batch batch) {
		if (batch == null) {
			return false;
		}
		if (event.kind() == Event.Kind.GAP_NOTICE) {
			return batch.isNotice() && concerns(batch, event.sequence());
		}
		return event.sequence() + event.count() - 1 <= batch.last() && this.listener.wants(Ids.sender(event.id()))
				&& IntStream.range(0, event.count()).allMatch((i) -> batch.holds(event.sequence() + i, event.id() + i));
	}

	private void checkWay(Branch branch, long next) {
		if (this.sequence < 0) {
			return;
		}
		if (this.sequence > 0 && !branch.has(this.sequence, this.batch)) {
			this.violations.add(Rule.SILENT_HOLE, this.name + " went on from a lost history at " + this.sequence);
			return;
		}
		long missed = firstOwed(branch, next);
		if (missed < next) {
			this.violations.add(Rule.SILENT_HOLE,
					"%s went from %d to %d and missed %d".formatted(this.name, this.sequence, next, missed));
		}
	}

	// It may have moved on into the tail without a call, past what it isn't owed.
	private boolean mayBeIn(AuditedLog.Tail tail) {
		Branch branch = new Branch(this.log.surviving(), tail);
		return this.sequence < 0 || ((this.sequence == 0 || branch.has(this.sequence, this.batch))
				&& firstOwed(branch, tail.first() + 1) > tail.first());
	}

	/**
	 * Finds the next entry that the receiver must not pass over.
	 * @return its sequence, or {@code next} if there is none before that
	 */
	private long firstOwed(Branch branch, long next) {
		long at = this.sequence + 1;
		while (at < next) {
			Batch passed = branch.at(at);
			if (passed == null) {
				return at;
			}
			for (; at < next && at <= passed.last(); at++) {
				if (!passed.mayExpire(at) && concerns(passed, at)) {
					return at;
				}
			}
		}
		return next;
	}

	// A receiver also moves past what doesn't concern it, so the hole may start later.
	private void checkExpiry(Event gap) {
		if (this.sequence < 0) {
			return;
		}
		long lastBeforeHole = gap.sequence() - gap.id();
		Branch own = (this.sequence > 0) ? this.log.branchOf(this.sequence, this.batch) : this.log.main();
		if (gap.id() < 1 || (lastBeforeHole < this.sequence && !sharesGaps())) {
			wrong(gap, "with the wrong count " + gap.id());
		}
		else if (own != null && !mayHaveLeftForTail(own, lastBeforeHole)) {
			checkWay(own, lastBeforeHole + 1);
		}
	}

	private boolean mayHaveLeftForTail(Branch own, long through) {
		return own.tail() == null && this.log.tails()
			.stream()
			.anyMatch((tail) -> tail.first() > this.sequence && tail.first() <= through && through <= tail.last());
	}

	private boolean concerns(Batch batch, long sequence) {
		if (batch.isNotice()) {
			return Stream.of(Sender.values()).filter(this.listener::wants).anyMatch(batch::warnsOf);
		}
		long id = batch.messageAt(sequence);
		return (this.key == ALL_KEYS || Contents.key(id) == this.key) && this.listener.wants(Ids.sender(id));
	}

	private boolean sharesGaps() {
		return this.key != ALL_KEYS;
	}

	private void wrong(Event event, String why) {
		this.violations.add(Rule.WRONG_DELIVERY, "%s, after %d, got %s at %d %s".formatted(this.name, this.sequence,
				event.kind(), event.sequence(), why));
	}

}
