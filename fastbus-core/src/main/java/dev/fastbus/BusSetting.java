package dev.fastbus;

import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.function.Predicate;

import org.jspecify.annotations.Nullable;

/**
 * A setting of a {@link Bus}, with its default and its range. Each means what the Spring
 * Boot property {@code fastbus.<name>} does. Sizes are in bytes.
 *
 * @param <T> the type of its values
 * @since 0.2.0
 */
public final class BusSetting<T> {

	/** A {@link #RETENTION_MAX_AGE} that clears the limit. */
	public static final Duration ANY_AGE = ChronoUnit.FOREVER.getDuration();

	/** A {@link #RETENTION_MAX_SIZE} that clears the limit. */
	public static final long ANY_SIZE = Long.MAX_VALUE;

	private static final long KB = 1024;

	private static final long MB = 1024 * KB;

	private static final Duration MILLISECOND = Duration.ofMillis(1);

	private static final Duration LONGEST_WAIT = Duration.ofDays(7);

	public static final BusSetting<DeliveryMode> MODE = any("mode", DeliveryMode.RETRY);

	public static final BusSetting<Long> MAX_MESSAGE_SIZE = rowSize("max-message-size", 4 * MB);

	public static final BusSetting<Duration> WRITE_TIMEOUT = positive("write-timeout", Duration.ofSeconds(10));

	public static final BusSetting<Duration> SHUTDOWN_TIMEOUT = notNegative("shutdown-timeout", Duration.ofSeconds(20));

	public static final BusSetting<Duration> POLL_INTERVAL = positive("poll-interval", Duration.ofMillis(250));

	public static final BusSetting<Duration> IDEMPOTENCY_WINDOW = positive("idempotency-window",
			Duration.ofMinutes(10));

	public static final BusSetting<Integer> BATCH_MAX_MESSAGES = count("batch.max-messages", 8000);

	public static final BusSetting<Long> BATCH_MAX_SIZE = rowSize("batch.max-size", MB);

	public static final BusSetting<Duration> BATCH_LINGER = notNegative("batch.linger", Duration.ZERO);

	public static final BusSetting<Integer> QUEUE_MAX_MESSAGES = count("queue.max-messages", 100_000);

	public static final BusSetting<Long> QUEUE_MAX_SIZE = size("queue.max-size", 64 * MB);

	public static final BusSetting<Duration> QUEUE_MAX_WAIT = notNegative("queue.max-wait", Duration.ofSeconds(5));

	public static final BusSetting<Integer> RETRY_MAX_ATTEMPTS = count("retry.max-attempts", 20);

	public static final BusSetting<Duration> RETRY_TIMEOUT = positive("retry.timeout", Duration.ofSeconds(60));

	public static final BusSetting<Duration> RETRY_INITIAL_BACKOFF = positive("retry.initial-backoff",
			Duration.ofMillis(50));

	public static final BusSetting<Duration> RETRY_MAX_BACKOFF = positive("retry.max-backoff", Duration.ofSeconds(5));

	public static final BusSetting<Integer> BULK_MAX_OPEN = count("bulk.max-open", 16);

	public static final BusSetting<Path> SPOOL_DIRECTORY = any("spool.directory", null);

	public static final BusSetting<Long> SPOOL_MAX_SIZE = new BusSetting<>("spool.max-size", 1024 * MB,
			(bytes) -> bytes >= KB, "It must be 1KB or more.");

	public static final BusSetting<Fsync> SPOOL_FSYNC = any("spool.fsync", Fsync.PERIODIC);

	public static final BusSetting<Duration> SPOOL_FSYNC_INTERVAL = positive("spool.fsync-interval",
			Duration.ofSeconds(1));

	public static final BusSetting<Duration> SPOOL_SCAN_INTERVAL = positive("spool.scan-interval",
			Duration.ofSeconds(2));

	public static final BusSetting<Integer> RECEIVE_MAX_THREADS = count("receive.max-threads", 256);

	public static final BusSetting<Long> RECEIVE_BUFFER_SIZE = size("receive.buffer-size", 16 * MB);

	public static final BusSetting<Duration> HISTORY_READ_TIMEOUT = positive("history.read-timeout",
			Duration.ofSeconds(10));

	public static final BusSetting<Duration> HISTORY_RETRY_TIMEOUT = notNegative("history.retry-timeout",
			Duration.ofSeconds(30));

	public static final BusSetting<Long> HISTORY_MAX_LATEST_SIZE = size("history.max-latest-size", 64 * MB);

	public static final BusSetting<Duration> CLUSTER_LEASE = time("cluster.lease", Duration.ofSeconds(10),
			Duration.ofMillis(100));

	public static final BusSetting<Duration> DURABLE_LEASE = time("durable.lease", Duration.ofSeconds(10),
			Duration.ofMillis(100));

	public static final BusSetting<Integer> DURABLE_MAX_ATTEMPTS = count("durable.max-attempts", 10);

	public static final BusSetting<Duration> DURABLE_INITIAL_BACKOFF = positive("durable.initial-backoff",
			Duration.ofMillis(100));

	public static final BusSetting<Duration> DURABLE_MAX_BACKOFF = positive("durable.max-backoff",
			Duration.ofSeconds(30));

	public static final BusSetting<OnFailure> DURABLE_ON_FAILURE = any("durable.on-failure", OnFailure.STOP);

	public static final BusSetting<Integer> DURABLE_MAX_DEAD_LETTERS = count("durable.max-dead-letters", 1000);

	public static final BusSetting<Integer> DURABLE_MAX_CRASHES = count("durable.max-crashes", 5);

	/** Stored with the bus at start-up. Unset, it follows what is stored. */
	public static final BusSetting<Duration> RETENTION_MAX_AGE = new BusSetting<>("retention.max-age", null,
			(age) -> age.compareTo(MILLISECOND) >= 0, "It must be 1ms or more, or none.");

	/** Stored with the bus at start-up. Unset, it follows what is stored. */
	public static final BusSetting<Long> RETENTION_MAX_SIZE = new BusSetting<>("retention.max-size", null,
			(bytes) -> bytes > 0, "It must be 1B or more, or none.");

	/** Stored with the bus at start-up. Unset, it follows what is stored. */
	public static final BusSetting<Boolean> RETENTION_KEEP_UNHANDLED = new BusSetting<>("retention.keep-unhandled",
			null, (keep) -> true, "It must be true or false.");

	public static final BusSetting<Duration> RETENTION_TRIM_INTERVAL = positive("retention.trim-interval",
			Duration.ofMinutes(1));

	public static final BusSetting<Boolean> RETENTION_AUTOMATIC = any("retention.automatic", true);

	private final String name;

	private final @Nullable T defaultValue;

	private final Predicate<T> valid;

	private final String range;

	private BusSetting(String name, @Nullable T defaultValue, Predicate<T> valid, String range) {
		this.name = name;
		this.defaultValue = defaultValue;
		this.valid = valid;
		this.range = range;
	}

	/**
	 * Returns the setting that overrides {@link #DURABLE_MAX_ATTEMPTS} for one listener.
	 * @param listener the durable listener's name
	 * @return the setting
	 */
	public static BusSetting<Integer> maxAttemptsOf(String listener) {
		return count("durable.listeners." + Arguments.notNull(listener, "listener") + ".max-attempts", null);
	}

	/**
	 * Returns the setting that overrides {@link #DURABLE_ON_FAILURE} for one listener.
	 * @param listener the durable listener's name
	 * @return the setting
	 */
	public static BusSetting<OnFailure> onFailureOf(String listener) {
		return any("durable.listeners." + Arguments.notNull(listener, "listener") + ".on-failure", null);
	}

	public String name() {
		return this.name;
	}

	public Optional<T> defaultValue() {
		return Optional.ofNullable(this.defaultValue);
	}

	/**
	 * Checks that a value is in range.
	 * @param value the value
	 * @return the value
	 * @throws InvalidSettingException if it is not
	 */
	public T check(@Nullable T value) {
		if (value == null || !this.valid.test(value)) {
			throw new InvalidSettingException(this.name, value, this.range);
		}
		return value;
	}

	@Override
	public String toString() {
		return this.name;
	}

	private static <T> BusSetting<T> any(String name, @Nullable T defaultValue) {
		return new BusSetting<>(name, defaultValue, (value) -> true, "It must have a value.");
	}

	private static BusSetting<Integer> count(String name, @Nullable Integer defaultValue) {
		return new BusSetting<>(name, defaultValue, (count) -> count > 0, "It must be 1 or more.");
	}

	private static BusSetting<Long> size(String name, long defaultValue) {
		return new BusSetting<>(name, defaultValue, (bytes) -> bytes > 0, "It must be 1B or more.");
	}

	private static BusSetting<Long> rowSize(String name, long defaultValue) {
		return new BusSetting<>(name, defaultValue, (bytes) -> bytes > 0 && bytes <= 256 * MB,
				"It must be from 1B to 256MB.");
	}

	private static BusSetting<Duration> positive(String name, Duration defaultValue) {
		return time(name, defaultValue, MILLISECOND);
	}

	private static BusSetting<Duration> notNegative(String name, Duration defaultValue) {
		return time(name, defaultValue, Duration.ZERO);
	}

	private static BusSetting<Duration> time(String name, Duration defaultValue, Duration least) {
		return new BusSetting<>(name, defaultValue,
				(time) -> time.compareTo(least) >= 0 && time.compareTo(LONGEST_WAIT) <= 0,
				"It must be from " + least.toMillis() + "ms to 7d.");
	}

	/**
	 * When the spool is forced to the disk.
	 */
	public enum Fsync {

		/** Left to the operating system. Survives a killed process. */
		NEVER,

		/** At intervals. Also survives a power cut, up to the last interval. */
		PERIODIC,

		/** Before each call returns. Also survives a power cut. */
		ALWAYS

	}

	/**
	 * What a durable listener does about an entry on which every attempt failed.
	 */
	public enum OnFailure {

		/** Stay before the entry, and let each other instance try. */
		STOP,

		/** Log and count the entry, and go on. */
		SKIP,

		/** Keep a copy among the {@link DeadLetters}, and go on. A gap stops instead. */
		DEAD_LETTER

	}

}
