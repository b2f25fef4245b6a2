package dev.fastbus.broadcast;

import dev.fastbus.store.LogAppender;

/**
 * What all the outboxes of one broadcaster share.
 *
 * @param log where messages go
 * @param settings the settings
 * @param observer counts what happens, and never throws
 * @param failures counts and reports what is discarded or in doubt
 * @param callbacks runs the callbacks of receipts
 */
public record SendContext(LogAppender log, BroadcastSettings settings, BroadcastObserver observer,
		Outcomes failures, ReceiptCallbacks callbacks) {

	public SendContext {
		observer = GuardedObserver.of(observer);
	}
}
