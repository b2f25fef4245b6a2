package dev.fastbus.broadcast;

import dev.fastbus.store.LogAppender;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.Origin;

/**
 * What all the outboxes of one bus share.
 *
 * @param log where messages go
 * @param origin makes the ids of writers
 * @param settings the settings
 * @param clock measures every age, and all of a writer's timeouts and pauses; a thread
 * that blocks until another acts waits by the JVM's own clock
 * @param observer counts calls and attempts, and never throws
 * @param outcomes makes known what became of messages
 * @param callbacks runs the callbacks of receipts
 */
public record SendContext(LogAppender log, Origin origin, BroadcastSettings settings, MonotonicClock clock,
		BroadcastObserver observer, Outcomes outcomes, ReceiptCallbacks callbacks) {

	public SendContext {
		observer = GuardedObserver.of(observer);
	}

	public SendContext withLog(LogAppender log) {
		return new SendContext(log, this.origin, this.settings, this.clock, this.observer, this.outcomes,
				this.callbacks);
	}

}
