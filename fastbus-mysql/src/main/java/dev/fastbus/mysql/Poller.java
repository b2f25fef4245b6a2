package dev.fastbus.mysql;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.jdbc.Connections;
import dev.fastbus.jdbc.JdbcDatabase;
import dev.fastbus.store.LogReader;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

/**
 * Quickens the reader's polling under traffic, since the server tells nobody of a write.
 * The pause is a quarter of the time since the last new batch, so waiting adds about an
 * eighth to that time. After a quiet second the reader is left to its own interval.
 */
final class Poller implements JdbcDatabase.Companion<Session> {

	private static final long SHORTEST_PAUSE = Duration.ofMillis(2).toNanos();

	private static final long QUIET = Duration.ofSeconds(1).toNanos();

	private static final Duration UNTIL_WOKEN = Duration.ofDays(1);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(2));

	private final List<Runnable> hints = new CopyOnWriteArrayList<>();

	private final MonotonicClock clock;

	private final AtomicBoolean appended = new AtomicBoolean();

	private volatile long lastTraffic;

	private long lastHint;

	private volatile @Nullable Loop loop;

	Poller(MonotonicClock clock) {
		this.clock = clock;
		this.lastHint = clock.nanoTime();
		this.lastTraffic = this.lastHint - QUIET;
	}

	LogReader.Watch watch(Runnable hint) {
		this.hints.add(hint);
		return () -> this.hints.remove(hint);
	}

	/** Hears that this instance may have added to the log. */
	void appended() {
		if (!this.hints.isEmpty()) {
			this.appended.set(true);
			wake();
		}
	}

	/** Hears that the live reader has found something new. */
	void sawTraffic() {
		this.lastTraffic = this.clock.nanoTime();
		wake();
	}

	Duration step() {
		long traffic = this.lastTraffic;
		long now = this.clock.nanoTime();
		if (!this.appended.getAndSet(false)) {
			long lastLook = MonotonicClock.later(this.lastHint, traffic);
			if (lastLook - traffic >= QUIET) {
				return UNTIL_WOKEN;
			}
			long left = lastLook + Math.max(SHORTEST_PAUSE, (lastLook - traffic) / 4) - now;
			if (left > 0) {
				return Duration.ofNanos(left);
			}
		}
		this.lastHint = now;
		this.hints.forEach(Runnable::run);
		return Duration.ZERO;
	}

	private void wake() {
		Loop current = this.loop;
		if (current != null) {
			current.wake();
		}
	}

	@Override
	public void start(Connections<Session> connections) {
		Loop starting = new Loop("poll", new FailureTracker("Prompting the reader"), BACKOFF, this::step);
		this.loop = starting;
		starting.start();
	}

	@Override
	public void ready() {
	}

	@Override
	public void stop(Deadline deadline) {
		Loop stopping = this.loop;
		this.loop = null;
		if (stopping != null) {
			stopping.stop();
			stopping.join(deadline);
		}
	}

}
