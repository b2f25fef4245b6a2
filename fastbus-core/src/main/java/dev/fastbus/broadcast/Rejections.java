package dev.fastbus.broadcast;

import java.util.Locale;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.broadcast.BroadcastSettings.Limits;

/**
 * The rejections that every outbox words alike.
 */
public final class Rejections {

	private Rejections() {
	}

	public static BroadcastRejectedException stopped() {
		return new BroadcastRejectedException(Reason.STOPPED,
				"The broadcaster is stopped. Nothing was accepted. Send last messages on ContextClosedEvent, or from the "
						+ "@PreDestroy method of a bean that has the Broadcaster injected and that no error handler needs.",
				null);
	}

	/**
	 * Words an interrupted wait for room, and sets the thread's interrupt flag again.
	 * @param cause the interruption
	 * @return the exception to throw
	 */
	public static BroadcastRejectedException interrupted(InterruptedException cause) {
		Thread.currentThread().interrupt();
		return new BroadcastRejectedException(Reason.INTERRUPTED,
				"Interrupted while waiting for room. Nothing was accepted.", cause);
	}

	public static void requireFit(Unit unit, Limits limits) {
		requireFit(unit.count(), unit.size(), limits);
	}

	static Unit requireCapacity(Unit unit, long capacity) {
		if (capacity != Long.MAX_VALUE && unit.sizeInBatch() > capacity) {
			throw new BroadcastRejectedException(Reason.TOO_LARGE, String.format(Locale.ROOT,
					"A unit of %,d messages takes %,d bytes, and the store holds at most %,d in one batch. Nothing was "
							+ "accepted. Send less at once, or raise the server's limit, such as JetStream's max_payload.",
					unit.count(), unit.sizeInBatch(), capacity), null);
		}
		return unit;
	}

	static void requireFit(int count, long size, Limits limits) {
		if (!limits.allow(count, size)) {
			throw new BroadcastRejectedException(Reason.TOO_LARGE, String.format(Locale.ROOT,
					"A unit of %,d messages and at least %,d bytes can never fit: the limits are %,d messages and %,d bytes "
							+ "(fastbus.queue.max-messages and .max-size, and 256MB at most). Nothing was accepted.",
					count, size, limits.messages(), limits.bytes()), null);
		}
	}

}
