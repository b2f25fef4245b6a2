package dev.fastbus.retention;

import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

import dev.fastbus.BroadcastRetention;
import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.LogTrimmer.Step;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.support.Arguments;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a log within its limits, one bounded step after another.
 */
public final class Retention implements BroadcastRetention {

	private static final Logger logger = LoggerFactory.getLogger(Retention.class);

	private static final Duration STEP_TIMEOUT = Duration.ofSeconds(30);

	private static final Duration RECLAIM_TIMEOUT = Duration.ofMinutes(10);

	private static final Duration STOP_TIMEOUT = Duration.ofSeconds(2);

	private static final Backoff BACKOFF = new Backoff(Duration.ofSeconds(1), Duration.ofMinutes(1));

	private static final long BYTES_WORTH_RECLAIMING = 4L * 1024 * 1024;

	private static final int MAX_STEPS = 10_000;

	private final LogReader reader;

	private final LogTrimmer trimmer;

	private final DurableStore listeners;

	private final BacklogObserver observer;

	private final RetentionLimits limits;

	private final RetentionSettings settings;

	private final ClockCheck clock;

	private final TrimPace pace;

	private final AtomicLong unreclaimedBytes = new AtomicLong();

	private final AtomicLong bytesThisRound = new AtomicLong();

	private final FailureTracker failures = new FailureTracker("Trimming the log");

	private final DiskWatch disk = new DiskWatch();

	private volatile Deadline nextRound = Deadline.after(Duration.ZERO);

	private volatile Deadline nextIndexing = this.nextRound;

	private volatile boolean refusalLogged;

	private boolean started;

	private @Nullable Loop loop;

	public Retention(LogReader reader, LogTrimmer trimmer, DurableStore listeners, RetentionSettings settings,
			BacklogObserver observer, InstantSource ownClock) {
		this.clock = new ClockCheck(ownClock);
		this.pace = new TrimPace(settings.trimInterval());
		this.reader = reader;
		this.trimmer = trimmer;
		this.listeners = listeners;
		this.settings = settings;
		this.observer = observer;
		this.limits = new RetentionLimits(reader, trimmer, settings.limits());
	}

	@Override
	public long trim() {
		Limits limits = survey();
		Duration error = this.clock.error(this.trimmer.now(Deadline.after(STEP_TIMEOUT)));
		if (error.compareTo(Duration.ZERO) > 0) {
			return trimTo(limits.olderBy(error));
		}
		if (error.isZero()) {
			repeat(this.trimmer::redate);
		}
		long removed = trimTo(limits);
		repeat(this.trimmer::purge);
		return removed;
	}

	/** Finds the limits as they are now, and shows how near each listener is to them. */
	private Limits survey() {
		List<Backlog> backlogs = this.listeners.backlogs(Deadline.after(STEP_TIMEOUT));
		Limits limits = this.limits.current(backlogs, Deadline.after(STEP_TIMEOUT));
		this.observer.measured(backlogs, limits);
		return limits;
	}

	private static void repeat(Predicate<Deadline> step) {
		int steps = 1;
		while (step.test(Deadline.after(STEP_TIMEOUT)) && steps < MAX_STEPS) {
			steps++;
		}
	}

	@Override
	public long trimThrough(Position position) {
		Arguments.require(position, "position");
		Page page = this.reader.read(new Read(position, 0, ChannelPattern.ALL, 1, false), Deadline.after(STEP_TIMEOUT));
		if (page.continuity() == Page.Continuity.RESET) {
			throw new IllegalArgumentException("The position (sequence " + position.sequence()
					+ ") is not in this log's history: it comes from another log, or from before a restore. "
					+ "Nothing was removed.");
		}
		return trimTo(Limits.through(position.sequence()));
	}

	/**
	 * Stores the limits that this instance sets, and trims or at least measures in the
	 * background until {@link #stop()}. The first pause comes first, so that after a long
	 * stop listeners can catch up on what is about to go.
	 */
	public synchronized void start() {
		if (this.started) {
			return;
		}
		this.started = true;
		this.limits.start();
		this.nextRound = Deadline.after(this.settings.trimInterval());
		this.nextIndexing = Deadline.after(this.settings.indexInterval());
		this.loop = new Loop("retention", this.failures, BACKOFF, this::step).start();
	}

	private Duration step() {
		if (this.nextRound.hasPassed()) {
			round();
			this.nextRound = Deadline.after(this.pace.after(this.bytesThisRound.getAndSet(0)));
		}
		if (this.nextIndexing.hasPassed() && !optionally(this.trimmer::index)) {
			this.nextIndexing = Deadline.after(this.settings.indexInterval());
		}
		return this.nextRound.earlier(this.nextIndexing).remaining();
	}

	// For work that a trim must not wait for. The next trim reports an outage.
	private boolean optionally(Predicate<Deadline> work) {
		try {
			return work.test(Deadline.after(STEP_TIMEOUT));
		}
		catch (LogException ex) {
			if (!ex.kind().isRetryable() && !this.refusalLogged) {
				this.refusalLogged = true;
				logger.warn("Could not index or measure the log: {}", ex.getMessage());
			}
			return false;
		}
	}

	private boolean measureDisk(Deadline deadline) {
		this.trimmer.footprint(deadline).map(this.disk::assess).ifPresent(this.observer::measured);
		return false;
	}

	private void round() {
		optionally(this::measureDisk);
		if (this.settings.automatic()) {
			long removed = trim();
			logger.debug("Trimmed {} entries", removed);
		}
		else {
			survey();
		}
	}

	public synchronized void stop() {
		this.started = false;
		Deadline deadline = Deadline.after(STOP_TIMEOUT);
		this.limits.stop(deadline);
		if (this.loop != null) {
			this.loop.abort();
			this.loop.join(deadline);
			this.loop = null;
		}
	}

	private long trimTo(Limits limits) {
		long removed = 0;
		// Senders could keep a pass going for ever, so it ends after what is there now.
		long retained = -1;
		Step step;
		do {
			step = this.trimmer.trim(limits, Deadline.after(STEP_TIMEOUT));
			removed += step.entries();
			this.unreclaimedBytes.addAndGet(step.bytes());
			this.bytesThisRound.addAndGet(step.bytes());
			if (step.more() && retained < 0) {
				LogRange range = this.reader.range(Deadline.after(STEP_TIMEOUT));
				retained = removed + range.head().sequence() - range.floor().sequence();
			}
		}
		while (step.more() && removed < retained);
		if (this.unreclaimedBytes.get() >= BYTES_WORTH_RECLAIMING) {
			this.unreclaimedBytes.set(0);
			this.trimmer.reclaim(Deadline.after(RECLAIM_TIMEOUT));
		}
		return removed;
	}

}
