package dev.fastbus.campaign.check;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import dev.fastbus.campaign.check.AuditedLog.Batch;
import dev.fastbus.campaign.check.AuditedLog.Branch;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Ids;
import dev.fastbus.campaign.history.Sender;

/**
 * Compares conditional messages with what came before them on their channel, which all
 * workers share. Retention may empty a channel at any time, so 0 is always possible.
 */
final class ExpectationCheck {

	private final AuditedLog log;

	private final Violations violations;

	// By message id.
	private final Map<Long, Long> expected = new HashMap<>();

	private final Map<Sender, Long> lastOnChannel = new EnumMap<>(Sender.class);

	ExpectationCheck(AuditedLog log, Violations violations) {
		this.log = log;
		this.violations = violations;
	}

	void note(List<Event> sent) {
		for (Event event : sent) {
			if (event.kind() == Event.Kind.EXPECTS) {
				this.expected.put(event.id(), event.sequence());
			}
			else if (event.kind() == Event.Kind.UNEXPECTED) {
				checkMismatch(event.id(), event.sequence());
			}
		}
	}

	/**
	 * Notes a message of the surviving log. Calls come in the log's order.
	 */
	void foundInLog(long id, long sequence) {
		Sender sender = Ids.sender(id);
		if (sender.setsExpectations()) {
			long expected = this.expected.getOrDefault(id, 0L);
			long actual = this.lastOnChannel.getOrDefault(sender, 0L);
			if (expected != 0 && expected != actual) {
				wrong(id, "expected " + expected + " and was stored after " + actual);
			}
			this.lastOnChannel.put(sender, sequence);
		}
	}

	private void checkMismatch(long id, long actual) {
		if (this.expected.getOrDefault(id, actual) == actual) {
			wrong(id, "was discarded although it expected nothing but " + actual);
		}
		else if (actual != 0 && !isOnChannel(actual, Ids.sender(id))) {
			wrong(id, "was told of " + actual + ", which is not on its channel");
		}
	}

	private boolean isOnChannel(long sequence, Sender sender) {
		return Stream
			.concat(Stream.of(this.log.main()),
					this.log.tails().stream().map((tail) -> new Branch(this.log.surviving(), tail)))
			.anyMatch((branch) -> {
				Batch batch = branch.at(sequence);
				return batch != null && !batch.isNotice() && batch.messageAt(sequence) >= 0
						&& Ids.sender(batch.messageAt(sequence)) == sender;
			});
	}

	private void wrong(long id, String why) {
		this.violations.add(Rule.WRONG_CONDITION, Ids.describe(id) + " " + why);
	}

}
