package dev.fastbus.campaign.check;

import dev.fastbus.DeliveryMode;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Event.Kind;

/**
 * Compares the meters of a worker that stopped cleanly with each other, with its error
 * handler and with its receipts.
 */
record MeterCheck(Evidence.Life life, DeliveryMode mode, Violations violations) {

	void check() {
		equal("accepted + recovered", meter("accepted") + meter("recovered"), "the outcomes",
				meter("stored") + meter("discarded") + meter("indoubt") + meter("deferred"));
		equal("pending", meter("pending"), "what a shutdown leaves", 0);
		equal("discarded + indoubt", meter("discarded") + meter("indoubt"), "the reports", meter("reported"));
		equal("discarded", meter("discarded"), "the receipts",
				told(Kind.DISCARDED) + told(Kind.OVERFLOWED) + told(Kind.UNEXPECTED));
		equal("indoubt", meter("indoubt"), "the receipts", told(Kind.IN_DOUBT));
		equal("stored + deferred - recovered", meter("stored") + meter("deferred") - meter("recovered"), "the receipts",
				told(Kind.STORED) + told(Kind.REPEATED) + told(Kind.DEFERRED));
	}

	private long meter(String name) {
		return this.life.meters().getOrDefault(this.mode.label() + "." + name, 0L);
	}

	private long told(Kind outcome) {
		return this.life.sent()
			.entrySet()
			.stream()
			.filter((sent) -> sent.getKey().mode() == this.mode)
			.flatMap((sent) -> sent.getValue().stream())
			.filter((event) -> event.kind() == outcome)
			.mapToLong(Event::count)
			.sum();
	}

	private void equal(String meters, long counted, String source, long expected) {
		if (counted != expected) {
			this.violations.add(Violations.Rule.METERS, "in %s mode of life %d, %s is %d against %d from %s"
				.formatted(this.mode.label(), this.life.number(), meters, counted, expected, source));
		}
	}

}
