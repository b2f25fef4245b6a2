package dev.fastbus.autoconfigure;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.DeliveryMode;
import dev.fastbus.broadcast.BroadcastSettings;
import dev.fastbus.broadcast.BroadcastSettings.Limits;
import dev.fastbus.broadcast.ModeRules;
import dev.fastbus.log.Backoff;
import dev.fastbus.log.ChannelPattern;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The main properties.
 *
 * @param enabled Whether to set up fastbus.
 * @param store Where messages are stored. The memory store is for tests.
 * @param mode What a return from a broadcast proves, unless a channel rule or withMode
 * says otherwise.
 * @param channels Modes for channel patterns. The first match wins.
 * @param batch How much goes into one write.
 * @param queue How much each mode may hold.
 * @param retry Bounds on attempts in retry mode.
 * @param maxMessageSize Largest payload plus headers. 4MB if not set.
 * @param writeTimeout Longest time for one attempt, including getting a connection.
 * @param shutdownTimeout Longest time to drain the queues at shutdown. What is left is
 * reported.
 * @param pollInterval How often the reader looks for messages when nothing wakes it
 * sooner.
 * @param idempotencyWindow How long after being stored an idempotency key refuses
 * repeats.
 */
@ConfigurationProperties("fastbus")
public record FastbusProperties(@DefaultValue("true") boolean enabled, @DefaultValue("postgres") Store store,
		@DefaultValue("retry") DeliveryMode mode, @DefaultValue List<Channel> channels, @DefaultValue Batch batch,
		@DefaultValue Queue queue, @DefaultValue Retry retry, @Nullable DataSize maxMessageSize,
		@DefaultValue("10s") Duration writeTimeout, @DefaultValue("20s") Duration shutdownTimeout,
		@DefaultValue("250ms") Duration pollInterval, @DefaultValue("10m") Duration idempotencyWindow) {

	private static final DataSize DEFAULT_MAX_MESSAGE_SIZE = DataSize.ofMegabytes(4);

	public FastbusProperties {
		PropertyChecks.check(enabled, "enabled", false, "To turn fastbus off, spell it 'false'.");
		PropertyChecks.positive("write-timeout", writeTimeout);
		PropertyChecks.notNegative("shutdown-timeout", shutdownTimeout);
		PropertyChecks.positive("poll-interval", pollInterval);
		PropertyChecks.positive("idempotency-window", idempotencyWindow);
		if (maxMessageSize != null) {
			checkFitsRow("max-message-size", maxMessageSize);
			PropertyChecks.check(maxMessageSize.compareTo(queue.maxSize()) <= 0, "max-message-size", maxMessageSize,
					"Such a message could never fit fastbus.queue.max-size (" + queue.maxSize() + ").");
		}
		PropertyChecks.check(
				batch.linger().compareTo(writeTimeout) < 0 && batch.linger().compareTo(retry.timeout()) < 0,
				"batch.linger", batch.linger(),
				"Messages would time out unsent: it must be below fastbus.write-timeout and fastbus.retry.timeout.");
	}

	long maxMessageBytes() {
		return ((this.maxMessageSize != null) ? this.maxMessageSize : DEFAULT_MAX_MESSAGE_SIZE).toBytes();
	}

	BroadcastSettings toSettings() {
		return new BroadcastSettings(new Limits(this.batch.maxMessages(), this.batch.maxSize().toBytes()),
				this.batch.linger(), new Limits(this.queue.maxMessages(), this.queue.maxSize().toBytes()),
				this.queue.maxWait(), this.writeTimeout,
				new BroadcastSettings.Retry(this.retry.maxAttempts(), this.retry.timeout(),
						new Backoff(this.retry.initialBackoff(), this.retry.maxBackoff())),
				this.shutdownTimeout, this.idempotencyWindow);
	}

	ModeRules toModeRules() {
		List<ModeRules.Rule> rules = new ArrayList<>();
		for (Channel channel : this.channels) {
			rules.add(channel.toRule("channels[" + rules.size() + "]"));
		}
		return new ModeRules(List.copyOf(rules), this.mode);
	}

	private static void checkFitsRow(String name, DataSize size) {
		PropertyChecks.check(size.toBytes() > 0 && size.toBytes() <= BroadcastSettings.MAX_UNIT_BYTES, name, size,
				"It must be from 1B to 256MB.");
	}

	/**
	 * Where messages are stored.
	 */
	public enum Store {

		/** In PostgreSQL. */
		POSTGRES,

		/** In this process's memory, for tests. */
		MEMORY

	}

	/**
	 * A mode for some channels.
	 *
	 * @param pattern Channel pattern, in which * matches one segment and a final ** the
	 * rest.
	 * @param mode Mode of the matching channels.
	 */
	public record Channel(@Nullable String pattern, @Nullable DeliveryMode mode) {

		public Channel {
			pattern = PropertyChecks.tidy(pattern);
		}

		ModeRules.Rule toRule(String name) {
			if (this.mode == null) {
				throw PropertyChecks.invalid(name + ".mode", null, "Each channel rule needs a mode.");
			}
			try {
				return new ModeRules.Rule(ChannelPattern.parse(this.pattern), this.mode);
			}
			catch (IllegalArgumentException ex) {
				throw PropertyChecks.invalid(name + ".pattern", this.pattern, ex.getMessage() + ".");
			}
		}

	}

	/**
	 * How much goes into one write.
	 *
	 * @param maxMessages Most messages in a batch. A larger unit is still written whole.
	 * @param maxSize Most bytes in a batch. A larger unit is still written whole.
	 * @param linger How long a batch that is not full waits for more. With none, a batch
	 * is whatever queued during the last write.
	 */
	public record Batch(@DefaultValue("8000") int maxMessages, @DefaultValue("1MB") DataSize maxSize,
			@DefaultValue("0ms") Duration linger) {

		public Batch {
			PropertyChecks.positive("batch.max-messages", maxMessages);
			checkFitsRow("batch.max-size", maxSize);
			PropertyChecks.notNegative("batch.linger", linger);
		}

	}

	/**
	 * How much each mode may hold.
	 *
	 * @param maxMessages Most messages per mode, counting the batch in flight.
	 * @param maxSize Most bytes per mode, counting the batch in flight.
	 * @param maxWait How long a broadcast waits for room before it is rejected.
	 */
	public record Queue(@DefaultValue("100000") int maxMessages, @DefaultValue("64MB") DataSize maxSize,
			@DefaultValue("5s") Duration maxWait) {

		public Queue {
			PropertyChecks.positive("queue.max-messages", maxMessages);
			PropertyChecks.positive("queue.max-size", maxSize);
			PropertyChecks.notNegative("queue.max-wait", maxWait);
		}

	}

	/**
	 * Bounds on attempts in retry mode.
	 *
	 * @param maxAttempts Most attempts to store a message.
	 * @param timeout How long after acceptance the last attempt may start.
	 * @param initialBackoff Longest pause after the first failure. It doubles with each
	 * one.
	 * @param maxBackoff Longest pause between attempts.
	 */
	public record Retry(@DefaultValue("20") int maxAttempts, @DefaultValue("60s") Duration timeout,
			@DefaultValue("50ms") Duration initialBackoff, @DefaultValue("5s") Duration maxBackoff) {

		public Retry {
			PropertyChecks.positive("retry.max-attempts", maxAttempts);
			PropertyChecks.positive("retry.timeout", timeout);
			PropertyChecks.positive("retry.initial-backoff", initialBackoff);
			PropertyChecks.positive("retry.max-backoff", maxBackoff);
			PropertyChecks.check(initialBackoff.compareTo(maxBackoff) <= 0, "retry.initial-backoff", initialBackoff,
					"It must not exceed fastbus.retry.max-backoff (" + maxBackoff + ").");
		}

	}

}
