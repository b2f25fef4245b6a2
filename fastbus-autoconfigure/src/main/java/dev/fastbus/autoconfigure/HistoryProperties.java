package dev.fastbus.autoconfigure;

import java.time.Duration;

import dev.fastbus.receive.HistorySettings;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The limits of reading history.
 *
 * @param readTimeout Limit for one query, including getting a connection.
 * @param retryTimeout How long a query that fails is tried again. Each query of a replay
 * has this long. Zero means one attempt.
 * @param maxLatestSize Most payload and header bytes in one answer about latest messages.
 */
@ConfigurationProperties("fastbus.history")
public record HistoryProperties(@DefaultValue("10s") Duration readTimeout, @DefaultValue("30s") Duration retryTimeout,
		@DefaultValue("64MB") DataSize maxLatestSize) {

	public HistoryProperties {
		PropertyChecks.positive("history.read-timeout", readTimeout);
		PropertyChecks.notNegative("history.retry-timeout", retryTimeout);
		PropertyChecks.positive("history.max-latest-size", maxLatestSize);
	}

	HistorySettings toSettings() {
		return new HistorySettings(this.readTimeout, this.retryTimeout, this.maxLatestSize.toBytes());
	}

}
