package dev.fastbus.campaign.check;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

import org.jspecify.annotations.Nullable;

import dev.fastbus.DeliveryMode;
import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.check.AuditedLog.Branch;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Event.Kind;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Sender;

/**
 * Compares what one sender was told in one life with what the log holds.
 */
final class SenderCheck {

	private final long firstId;

	private final Sender sender;

	private final boolean killed;

	// 0.1.0 puts the notice of a full queue ahead of the messages that wait in it.
	private final boolean placesOverflows;

	private final Evidence evidence;

	private final Violations violations;

	// By message number.
	private final @Nullable Kind[] calls;

	private final @Nullable Kind[] outcomes;

	private final long[] sequences;

	private final BitSet inLaggingTail = new BitSet();

	private int lastInLog = -1;

	SenderCheck(Evidence.Life life, Sender sender, List<Event> events, Evidence evidence, Violations violations) {
		this.firstId = Ids.first(life.number(), sender);
		this.sender = sender;
		this.killed = life.wasKilled();
		this.placesOverflows = !life.old();
		this.evidence = evidence;
		this.violations = violations;
		int attempted = events.stream().filter((event) -> event.kind() == Kind.ATTEMPTED).mapToInt(Event::count).sum();
		this.calls = new Kind[attempted];
		this.outcomes = new Kind[attempted];
		this.sequences = new long[attempted];
		events.forEach(this::note);
	}

	private void note(Event event) {
		int first = Ids.number(event.id());
		switch (event.kind()) {
			case ATTEMPTED, ACCEPTED, HELD, REJECTED ->
				Arrays.fill(this.calls, first, first + event.count(), event.kind());
			case EXPECTS -> {
			}
			case REFUSED -> require(false, Rule.REFUSED, first, "was refused");
			default -> {
				for (int number = first; number < first + event.count(); number++) {
					require(this.outcomes[number] == null, Rule.NOT_ONE_OUTCOME, number, "has a second outcome");
					this.outcomes[number] = event.kind();
				}
				if (event.kind() == Kind.REPEATED) {
					checkPosition(event, Contents.twin(event.id()));
				}
				else if (event.kind() == Kind.STORED && event.sequence() != 0) {
					checkPosition(event, event.id());
				}
			}
		}
	}

	private void checkPosition(Event stored, long firstThere) {
		Branch branch = this.evidence.log().branchOf(stored.sequence(), stored.batch());
		Batch batch = (branch != null && branch.mayBeKnown()) ? branch.get(stored.sequence()) : null;
		for (int i = 0; i < stored.count(); i++) {
			long sequence = stored.sequence() + i;
			if (batch == null || sequence > batch.last() || !batch.holds(sequence, firstThere + i)) {
				require(false, Rule.LOST, Ids.number(stored.id()) + i, "is not at its sequence " + sequence);
			}
		}
	}

	boolean attempted(long id) {
		return Ids.number(id) >= 0 && Ids.number(id) < this.calls.length;
	}

	/**
	 * Notes a copy in the surviving log. Calls come in the log's order.
	 */
	void foundInLog(long id, long sequence) {
		int number = Ids.number(id);
		if (this.sequences[number] != 0) {
			require(false, Rule.DUPLICATE, number, "is at " + this.sequences[number] + " and " + sequence);
			return;
		}
		// Sync promises order only within one transaction.
		require(number > this.lastInLog || this.sender == Sender.SYNC_TX, Rule.REORDERED, number,
				"comes after a later one");
		this.lastInLog = number;
		this.sequences[number] = sequence;
	}

	void foundInLaggingTail(long id) {
		this.inLaggingTail.set(Ids.number(id));
	}

	void finish(Figures figures) {
		for (int number = 0; number < this.calls.length; number++) {
			checkFate(number);
			if (this.sender.usesTransactions()) {
				checkTransaction(number);
			}
			count(number, figures);
		}
		if (this.sender.mode() != DeliveryMode.SYNC && !this.sender.usesTransactions()) {
			checkNotices();
		}
	}

	private void checkFate(int number) {
		Kind call = this.calls[number];
		Kind outcome = this.outcomes[number];
		boolean survives = this.sequences[number] != 0;
		boolean wasStored = wasStored(number);
		int twin = twinOf(number);
		require(twin >= number || !survives || this.sequences[twin] == 0, Rule.DUPLICATE, number,
				"is in the log, and so is the first with its key");
		if (wasAccepted(number)) {
			require(outcome != null || this.killed, Rule.NOT_ONE_OUTCOME, number, "has no outcome");
		}
		boolean spooled = call == Kind.ACCEPTED && outcome == null
				&& this.sender.mode() == DeliveryMode.STORE_AND_FORWARD;
		// Whether a transaction's sync message must be there depends on the transaction.
		if (outcome == Kind.STORED || ((outcome == Kind.DEFERRED || spooled) && this.sender != Sender.SYNC_TX)) {
			require(wasStored || (outcome != Kind.STORED && wasStored(twin)), Rule.LOST, number, "is not in the log");
		}
		if (outcome == Kind.DISCARDED || outcome == Kind.OVERFLOWED || outcome == Kind.UNEXPECTED
				|| outcome == Kind.REPEATED) {
			require(!survives, Rule.RESURRECTED, number, "is in the log");
		}
		if (call == Kind.REJECTED || (outcome == Kind.ROLLED_BACK && this.sender != Sender.SYNC_TX)
				|| (call == Kind.ATTEMPTED && !this.killed)) {
			require(!wasStored, Rule.RESURRECTED, number, "is in the log");
		}
		require(outcome != Kind.ROLLED_BACK || !survives, Rule.RESURRECTED, number, "is in the log");
	}

	private boolean wasAccepted(int number) {
		return this.calls[number] == Kind.ACCEPTED || this.calls[number] == Kind.HELD;
	}

	private boolean wasStored(int number) {
		return this.sequences[number] != 0 || this.inLaggingTail.get(number);
	}

	// A message that shares its key with no other is its own twin.
	private int twinOf(int number) {
		long id = this.firstId + number;
		boolean keyed = Contents.option(id) == Contents.Option.KEYED && attempted(Contents.twin(id));
		return keyed ? Ids.number(Contents.twin(id)) : number;
	}

	private void checkTransaction(int number) {
		long id = this.firstId + number;
		boolean survives = this.sequences[number] != 0;
		boolean committed = this.evidence.committed().contains(id);
		if (this.sender == Sender.SYNC_TX) {
			require(survives == committed, Rule.NOT_ATOMIC, number, survives ? "is in the log without its transaction"
					: "is missing although its transaction committed");
			return;
		}
		require(!survives || this.evidence.everCommitted().contains(id), Rule.NOT_ATOMIC, number,
				"is in the log without its transaction");
		require(!committed || this.outcomes[number] != Kind.ROLLED_BACK, Rule.NOT_ATOMIC, number,
				"was dropped although its transaction committed");
	}

	/**
	 * Between two stored messages with a loss in between, the log must have a notice. One
	 * ahead of the first would let it overwrite what a receiver has reloaded.
	 */
	private void checkNotices() {
		long previous = 0;
		int lost = -1;
		for (int number = 0; number < this.calls.length; number++) {
			Kind outcome = this.outcomes[number];
			if (outcome == Kind.DISCARDED || outcome == Kind.IN_DOUBT
					|| (outcome == Kind.OVERFLOWED && this.placesOverflows)) {
				lost = number;
			}
			else if (outcome == Kind.STORED && this.sequences[number] != 0) {
				// The notice of one bulk needn't come before the messages of the next.
				if (lost >= 0 && this.sender != Sender.BULK) {
					require(hasNotice(previous, this.sequences[number]), Rule.NO_NOTICE, lost, "has no notice");
				}
				previous = this.sequences[number];
				lost = -1;
			}
		}
	}

	private boolean hasNotice(long after, long before) {
		Branch main = this.evidence.log().main();
		for (long sequence = after + 1; sequence < before; sequence = main.get(sequence).last() + 1) {
			if (main.get(sequence).warnsOf(this.sender)) {
				return true;
			}
		}
		return this.evidence.log()
			.tails()
			.stream()
			.filter((tail) -> tail.lagging() && tail.first() > after && tail.first() <= before)
			.anyMatch((tail) -> tail.batches().stream().anyMatch((batch) -> batch.warnsOf(this.sender)));
	}

	private void count(int number, Figures figures) {
		boolean survives = this.sequences[number] != 0;
		Kind outcome = this.outcomes[number];
		if (outcome == Kind.STORED && !survives) {
			figures.storedButLagging++;
		}
		else if (outcome == Kind.IN_DOUBT && survives) {
			figures.inDoubtButStored++;
		}
		else if (outcome == null && wasAccepted(number)) {
			figures.pendingAtKill++;
			figures.pendingAtKillButStored += survives ? 1 : 0;
		}
	}

	private void require(boolean holds, Rule rule, int number, String otherwise) {
		if (!holds) {
			this.violations.add(rule, "%s (%s, %s) %s".formatted(Ids.describe(this.firstId + number),
					this.calls[number], this.outcomes[number], otherwise));
		}
	}

}
