package dev.fastbus.retention;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

import dev.fastbus.BusSetting;
import dev.fastbus.store.DurableStore.Backlog;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.LogTrimmer;
import dev.fastbus.store.LogTrimmer.Limits;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides what one instance trims by: each limit that it sets itself, or else the one
 * stored with the bus, or else the default. It also stores its own, for the instances
 * that set none.
 */
final class RetentionLimits {

	private static final Logger logger = LoggerFactory.getLogger(RetentionLimits.class);

	private static final Duration DEFAULT_AGE = Duration.ofDays(1);

	private static final Duration STORE_TIMEOUT = Duration.ofSeconds(5);

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(100), Duration.ofSeconds(5));

	private static final Duration UNTIL_WOKEN = Duration.ofDays(1);

	private final LogReader reader;

	private final LogTrimmer trimmer;

	private final StoredLimits own;

	private final FailureTracker failures = new FailureTracker("Storing the retention limits");

	private @Nullable Loop retries;

	RetentionLimits(LogReader reader, LogTrimmer trimmer, StoredLimits own) {
		this.reader = reader;
		this.trimmer = trimmer;
		this.own = own;
	}

	/** Fails if the store can't be asked, because a guess could remove too much. */
	Limits current(List<Backlog> backlogs, Deadline deadline) {
		StoredLimits limits = this.own.or(this.trimmer.storedLimits(deadline));
		long handled = backlogs.stream().mapToLong(Backlog::sequence).min().orElse(Long.MAX_VALUE);
		Duration maxAge = Objects.requireNonNullElse(limits.maxAge(), DEFAULT_AGE);
		return new Limits(maxAge.equals(BusSetting.ANY_AGE) ? null : maxAge,
				Objects.requireNonNullElse(limits.maxBytes(), BusSetting.ANY_SIZE), 0,
				Boolean.TRUE.equals(limits.keepUnhandled()) ? handled : Long.MAX_VALUE);
	}

	/**
	 * Stores this instance's limits before it returns if it can, and otherwise as soon as
	 * it can.
	 */
	synchronized void start() {
		if (this.own.equals(StoredLimits.UNSET)) {
			return;
		}
		CompletableFuture<?> ready = this.reader.ready().toCompletableFuture();
		if (ready.isDone() && tryToStore()) {
			return;
		}
		Loop loop = new Loop("retention-limits", this.failures, BACKOFF, () -> {
			if (!ready.isDone()) {
				return UNTIL_WOKEN;
			}
			store();
			return null;
		});
		this.retries = loop.start();
		var unused = ready.thenRun(loop::wake);
	}

	synchronized void stop(Deadline deadline) {
		if (this.retries != null) {
			this.retries.abort();
			this.retries.join(deadline);
			this.retries = null;
		}
	}

	private boolean tryToStore() {
		try {
			store();
			this.failures.succeeded();
			return true;
		}
		catch (LogException ex) {
			this.failures.failed(ex);
			return false;
		}
	}

	private void store() {
		StoredLimits before = this.trimmer.storeLimits(this.own, Deadline.after(STORE_TIMEOUT));
		logChange(BusSetting.RETENTION_MAX_AGE, before.maxAge(), this.own.maxAge(), RetentionLimits::describeAge);
		logChange(BusSetting.RETENTION_MAX_SIZE, before.maxBytes(), this.own.maxBytes(), RetentionLimits::describeSize);
		logChange(BusSetting.RETENTION_KEEP_UNHANDLED, before.keepUnhandled(), this.own.keepUnhandled(),
				String::valueOf);
	}

	private static <T> void logChange(BusSetting<T> setting, @Nullable T before, @Nullable T now,
			Function<T, String> describe) {
		if (now == null || now.equals(before)) {
			return;
		}
		if (before == null) {
			logger.info("Stored {}={} with the bus, for every instance that sets none", setting.name(),
					describe.apply(now));
		}
		else {
			logger.warn(
					"Changed the bus's {} from {} to {}. Instances that set none follow it; one that sets another still trims by its own.",
					setting.name(), describe.apply(before), describe.apply(now));
		}
	}

	private static String describeAge(Duration age) {
		if (age.equals(BusSetting.ANY_AGE)) {
			return "none";
		}
		return age.equals(Duration.ofDays(age.toDays())) ? age.toDays() + "d"
				: age.toString().substring("PT".length()).toLowerCase(Locale.ROOT);
	}

	private static String describeSize(long bytes) {
		return (bytes == BusSetting.ANY_SIZE) ? "none" : bytes + "B";
	}

}
