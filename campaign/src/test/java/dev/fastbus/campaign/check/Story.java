package dev.fastbus.campaign.check;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Event.Kind;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Listener;
import dev.fastbus.campaign.history.Sender;

/**
 * Writes the evidence of one sender and one receiver. Every batch has one entry, and its
 * id is its sequence, negated in a tail.
 */
final class Story {

	static final int NOTICE = -1;

	private final Sender sender;

	private final List<Event> sent = new ArrayList<>();

	private final List<Event> received = new ArrayList<>();

	private final List<Batch> log = new ArrayList<>();

	private final List<AuditedLog.Tail> tails = new ArrayList<>();

	private final Set<Long> committed = new HashSet<>();

	private final Map<String, Long> meters = new HashMap<>();

	private int calls;

	Story(Sender sender) {
		this.sender = sender;
	}

	/** Records the next message's call and outcomes. */
	Story sends(Kind... kinds) {
		long id = id(this.calls++);
		this.sent.add(Event.of(Kind.ATTEMPTED, id, 1));
		Stream.of(kinds).forEach((kind) -> this.sent.add(Event.of(kind, id, 1)));
		return this;
	}

	Story isTold(int number, long batch) {
		this.sent.add(new Event(Kind.STORED, id(number), Math.abs(batch), batch, 1));
		return this;
	}

	/** Records that the last message has an expectation. */
	Story expects(long sequence) {
		this.sent.add(new Event(Kind.EXPECTS, id(this.calls - 1), sequence, 0, 1));
		return this;
	}

	/** Records an outcome of the last message that names another's position. */
	Story isPointedAt(Kind outcome, long batch) {
		this.sent.add(new Event(outcome, id(this.calls - 1), Math.abs(batch), batch, 1));
		return this;
	}

	Story log(int... numbers) {
		IntStream.of(numbers).forEach((number) -> this.log.add(batch(this.log.size() + 1, number)));
		return this;
	}

	/** Adds a tail of one entry after the log so far. */
	Story tail(boolean lagging, int number) {
		this.tails.add(new AuditedLog.Tail(lagging, List.of(batch(-this.log.size() - 1, number))));
		return this;
	}

	Story commits(int number) {
		this.committed.add(id(number));
		return this;
	}

	Story gets(int number, long batch) {
		return gets(Kind.MESSAGE, id(number), batch);
	}

	Story gets(Kind kind, long missed, long batch) {
		this.received.add(new Event(kind, missed, Math.abs(batch), batch, 1));
		return this;
	}

	/** Makes the worker stop cleanly, with these meters. Otherwise it was killed. */
	Story stops(long accepted, long stored, long discarded, long reported) {
		Map.of("accepted", accepted, "stored", stored, "discarded", discarded, "reported", reported)
			.forEach((name, value) -> this.meters.put(this.sender.mode().label() + "." + name, value));
		return this;
	}

	Set<Rule> broken() {
		Violations violations = new Violations();
		check(violations);
		return violations.counts().keySet();
	}

	Figures check(Violations violations) {
		Evidence.Life life = new Evidence.Life(1, false, Map.of(this.sender, this.sent),
				Map.of(Listener.EVERYTHING, this.received), List.of(), this.meters);
		return Checker.check(new Evidence(new AuditedLog(this.log, this.tails), this.committed, this.committed,
				List.of(life), List.of(), List.of(), Map.of()), violations);
	}

	private Batch batch(long id, int number) {
		return new Batch(Math.abs(id), id, (number == NOTICE) ? new long[0] : new long[] { id(number) }, Set.of());
	}

	private long id(int number) {
		return Ids.first(1, this.sender) + number;
	}

}
