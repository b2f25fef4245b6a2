package dev.fastbus.bus;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

import dev.fastbus.BusSetting;
import dev.fastbus.DeliveryMode;
import dev.fastbus.InvalidSettingException;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.ModeRules;
import dev.fastbus.cluster.ClusterSettings;
import dev.fastbus.receive.DurableSettings;
import dev.fastbus.receive.HistorySettings;
import dev.fastbus.receive.ReceiveSettings;
import dev.fastbus.retention.RetentionSettings;
import dev.fastbus.spool.SpoolSettings;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Backoff;
import org.jspecify.annotations.Nullable;

/**
 * Collects the values of {@link BusSetting}s, checks those that depend on each other, and
 * gives each part of the bus its share.
 */
final class BusSettings {

	private static final Duration SHORTEST_INDEX_INTERVAL = Duration.ofSeconds(2);

	private final Map<String, Object> values = new HashMap<>();

	private final List<ModeRules.Rule> rules = new ArrayList<>();

	<T> void set(BusSetting<T> setting, @Nullable T value) {
		this.values.put(setting.name(), setting.check(value));
	}

	void addRule(@Nullable String pattern, @Nullable DeliveryMode mode) {
		String name = ruleName(this.rules.size());
		if (mode == null) {
			throw new InvalidSettingException(name + ".mode", null, "Each channel rule needs a mode.");
		}
		try {
			this.rules.add(new ModeRules.Rule(ChannelPattern.parse(pattern), mode));
		}
		catch (IllegalArgumentException ex) {
			throw new InvalidSettingException(name + ".pattern", pattern, ex.getMessage() + ".");
		}
	}

	<T> T get(BusSetting<T> setting) {
		return find(setting).or(setting::defaultValue).orElseThrow();
	}

	ModeRules modes() {
		requireOutbox(BusSetting.MODE.name(), get(BusSetting.MODE));
		for (int i = 0; i < this.rules.size(); i++) {
			requireOutbox(ruleName(i) + ".mode", this.rules.get(i).mode());
		}
		return new ModeRules(List.copyOf(this.rules), get(BusSetting.MODE));
	}

	BroadcastSettings broadcast() {
		long queueSize = get(BusSetting.QUEUE_MAX_SIZE);
		// The default may exceed a small queue: such a message is then rejected as too
		// large.
		require(find(BusSetting.MAX_MESSAGE_SIZE).orElse(0L) <= queueSize, BusSetting.MAX_MESSAGE_SIZE,
				"Such a message could never fit fastbus.queue.max-size (" + queueSize + "B).");
		Duration linger = get(BusSetting.BATCH_LINGER);
		require(linger.compareTo(get(BusSetting.WRITE_TIMEOUT)) < 0
				&& linger.compareTo(get(BusSetting.RETRY_TIMEOUT)) < 0, BusSetting.BATCH_LINGER,
				"Messages would time out unsent: it must be below fastbus.write-timeout and fastbus.retry.timeout.");
		return new BroadcastSettings(new Limits(get(BusSetting.BATCH_MAX_MESSAGES), get(BusSetting.BATCH_MAX_SIZE)),
				linger, new Limits(get(BusSetting.QUEUE_MAX_MESSAGES), queueSize), get(BusSetting.QUEUE_MAX_WAIT),
				get(BusSetting.WRITE_TIMEOUT),
				new BroadcastSettings.Retry(get(BusSetting.RETRY_MAX_ATTEMPTS), get(BusSetting.RETRY_TIMEOUT),
						backoff(BusSetting.RETRY_INITIAL_BACKOFF, BusSetting.RETRY_MAX_BACKOFF)),
				get(BusSetting.SHUTDOWN_TIMEOUT), get(BusSetting.IDEMPOTENCY_WINDOW));
	}

	Optional<SpoolSettings> spool() {
		return find(BusSetting.SPOOL_DIRECTORY).map(Path::toAbsolutePath)
			.map((directory) -> new SpoolSettings(directory, get(BusSetting.SPOOL_MAX_SIZE),
					get(BusSetting.SPOOL_FSYNC), get(BusSetting.SPOOL_FSYNC_INTERVAL),
					get(BusSetting.SPOOL_SCAN_INTERVAL)));
	}

	ReceiveSettings receive() {
		return new ReceiveSettings(get(BusSetting.POLL_INTERVAL), get(BusSetting.WRITE_TIMEOUT),
				get(BusSetting.SHUTDOWN_TIMEOUT), get(BusSetting.RECEIVE_MAX_THREADS),
				get(BusSetting.RECEIVE_BUFFER_SIZE));
	}

	HistorySettings history() {
		return new HistorySettings(get(BusSetting.HISTORY_READ_TIMEOUT), get(BusSetting.HISTORY_RETRY_TIMEOUT),
				get(BusSetting.HISTORY_MAX_LATEST_SIZE));
	}

	DurableSettings durable() {
		Backoff backoff = backoff(BusSetting.DURABLE_INITIAL_BACKOFF, BusSetting.DURABLE_MAX_BACKOFF);
		return new DurableSettings(get(BusSetting.DURABLE_LEASE),
				(listener) -> new DurableSettings.Policy(
						find(BusSetting.maxAttemptsOf(listener)).orElse(get(BusSetting.DURABLE_MAX_ATTEMPTS)), backoff,
						find(BusSetting.onFailureOf(listener)).orElse(get(BusSetting.DURABLE_ON_FAILURE)),
						get(BusSetting.DURABLE_MAX_DEAD_LETTERS), get(BusSetting.DURABLE_MAX_CRASHES)));
	}

	ClusterSettings cluster(String application, String version) {
		return new ClusterSettings(application, version, get(BusSetting.CLUSTER_LEASE), get(BusSetting.WRITE_TIMEOUT));
	}

	RetentionSettings retention() {
		return new RetentionSettings(
				new StoredLimits(find(BusSetting.RETENTION_MAX_AGE).orElse(null),
						find(BusSetting.RETENTION_MAX_SIZE).orElse(null),
						find(BusSetting.RETENTION_KEEP_UNHANDLED).orElse(null)),
				get(BusSetting.RETENTION_TRIM_INTERVAL), get(BusSetting.RETENTION_AUTOMATIC),
				Collections.max(List.of(SHORTEST_INDEX_INTERVAL, get(BusSetting.POLL_INTERVAL))));
	}

	private Backoff backoff(BusSetting<Duration> initial, BusSetting<Duration> max) {
		require(get(initial).compareTo(get(max)) <= 0, initial,
				"It must not exceed fastbus." + max + " (" + get(max) + ").");
		return new Backoff(get(initial), get(max));
	}

	private void requireOutbox(String setting, DeliveryMode mode) {
		if (mode == DeliveryMode.STORE_AND_FORWARD && find(BusSetting.SPOOL_DIRECTORY).isEmpty()) {
			throw new InvalidSettingException(setting, mode.label(), "This mode needs fastbus.spool.directory.");
		}
	}

	private void require(boolean valid, BusSetting<?> setting, String reason) {
		if (!valid) {
			throw new InvalidSettingException(setting.name(), get(setting), reason);
		}
	}

	@SuppressWarnings("unchecked") // Each name belongs to one type.
	private <T> Optional<T> find(BusSetting<T> setting) {
		return Optional.ofNullable((T) this.values.get(setting.name()));
	}

	private static String ruleName(int index) {
		return "channels[" + index + "]";
	}

}
