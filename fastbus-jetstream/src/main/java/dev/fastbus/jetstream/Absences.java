package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * Tells when a cluster has said for long enough that a record is missing. A former leader
 * that rejoins answers for a moment beside the new one, and lacks the newest records.
 * Believing it would give up a log that is whole.
 */
final class Absences {

	private static final long LONG_ENOUGH = Duration.ofSeconds(5).toNanos();

	private static final long FORGOTTEN = Duration.ofSeconds(3).toNanos();

	private final Map<Long, Absence> byOffset = new HashMap<>();

	private final LongSupplier nanoTime;

	Absences(LongSupplier nanoTime) {
		this.nanoTime = nanoTime;
	}

	/** Notes one more such answer, and returns whether to believe it. */
	synchronized boolean missed(long offset) {
		long now = this.nanoTime.getAsLong();
		this.byOffset.values().removeIf((absence) -> now - absence.last() > FORGOTTEN);
		Absence absence = this.byOffset.merge(offset, new Absence(now, now),
				(old, fresh) -> new Absence(old.first(), now));
		return now - absence.first() >= LONG_ENOUGH;
	}

	synchronized void found(long offset) {
		this.byOffset.remove(offset);
	}

	private record Absence(long first, long last) {
	}

}
