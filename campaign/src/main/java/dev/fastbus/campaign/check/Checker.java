package dev.fastbus.campaign.check;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

import dev.fastbus.DeliveryMode;
import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Contents;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Listener;
import org.jspecify.annotations.Nullable;

/**
 * Holds the evidence of a campaign against the promise.
 */
public final class Checker {

	private final Evidence evidence;

	private final Violations violations;

	private final Figures figures = new Figures();

	// By the id of the sender's first message.
	private final Map<Long, SenderCheck> senders = new LinkedHashMap<>();

	private Checker(Evidence evidence, Violations violations) {
		this.evidence = evidence;
		this.violations = violations;
	}

	public static Figures check(Evidence evidence, Violations violations) {
		Checker checker = new Checker(evidence, violations);
		checker.checkSenders();
		checker.checkReceivers();
		checker.checkMeters();
		evidence.lives().forEach((life) -> checker.figures.add(life.cached()));
		new CacheCheck(evidence, violations).check();
		return checker.figures;
	}

	private void checkSenders() {
		ExpectationCheck expectations = new ExpectationCheck(this.evidence.log(), this.violations);
		for (Evidence.Life life : this.evidence.lives()) {
			life.sent().forEach((sender, events) -> {
				this.figures.add(events);
				expectations.note(events);
				this.senders.put(Ids.first(life.number(), sender),
						new SenderCheck(life, sender, events, this.evidence, this.violations));
			});
		}
		for (Batch batch : this.evidence.log().surviving()) {
			this.figures.inLog += LongStream.of(batch.messages()).filter((id) -> id != Ids.INTERNAL).count();
			for (int i = 0; i < batch.messages().length; i++) {
				SenderCheck sender = senderOf(batch.messages()[i]);
				if (sender != null) {
					sender.foundInLog(batch.messages()[i], batch.first() + i);
					expectations.foundInLog(batch.messages()[i], batch.first() + i);
				}
			}
		}
		this.evidence.log()
			.tails()
			.stream()
			.filter(AuditedLog.Tail::lagging)
			.flatMap((tail) -> tail.batches().stream())
			.flatMapToLong((batch) -> LongStream.of(batch.messages()))
			.forEach((id) -> Optional.ofNullable(senderOf(id)).ifPresent((sender) -> sender.foundInLaggingTail(id)));
		this.senders.values().forEach((sender) -> sender.finish(this.figures));
	}

	private @Nullable SenderCheck senderOf(long id) {
		if (id == Ids.INTERNAL) {
			return null;
		}
		SenderCheck sender = this.senders.get(id - Ids.number(id));
		if (sender == null || !sender.attempted(id)) {
			this.violations.add(Rule.RESURRECTED, "nobody sent " + Long.toHexString(id));
			return null;
		}
		return sender;
	}

	private void checkReceivers() {
		for (Evidence.Life life : this.evidence.lives()) {
			life.received().forEach((listener, events) -> checkReceiver(" of life " + life.number(), listener, events));
		}
		checkReceiver("", Listener.DURABLE, this.evidence.ledger());
		this.figures.durableCalls = handled(this.evidence.ledger());
		this.figures.keyedEffects = handled(this.evidence.keyed());
		IntStream.range(0, Contents.KEYS).forEach(this::checkKey);
	}

	private static long handled(List<Event> events) {
		return events.stream().filter((event) -> event.kind() != Event.Kind.CAUGHT_UP).count();
	}

	private void checkKey(int key) {
		List<Event> events = this.evidence.keyed()
			.stream()
			.filter((event) -> event.kind() != Event.Kind.MESSAGE || Contents.key(event.id()) == key)
			.toList();
		new ReceiverCheck("Key " + key + " of the partitioned listener", Listener.DURABLE, key, this.evidence.log(),
				this.violations)
			.check(events);
	}

	private void checkReceiver(String owner, Listener listener, List<Event> events) {
		this.figures.add(events);
		new ReceiverCheck(listener + " listener" + owner, listener, ReceiverCheck.ALL_KEYS, this.evidence.log(),
				this.violations)
			.check(events);
	}

	private void checkMeters() {
		for (Evidence.Life life : this.evidence.lives()) {
			if (!life.wasKilled()) {
				Stream.of(DeliveryMode.values()).forEach((mode) -> new MeterCheck(life, mode, this.violations).check());
			}
		}
	}

}
