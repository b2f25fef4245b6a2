package dev.fastbus.autoconfigure;

import java.time.Duration;

import dev.fastbus.log.LogTrimmer;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * How much the log keeps.
 *
 * @param maxAge How long a message is kept.
 * @param maxSize How much the log may hold before its oldest messages are removed. No
 * limit by default.
 * @param trimInterval Pause between automatic trims.
 * @param automatic Whether this instance trims in the background. If none does, call
 * BroadcastRetention.trim().
 */
@ConfigurationProperties("fastbus.retention")
public record FastbusRetentionProperties(@DefaultValue("1d") Duration maxAge, @Nullable DataSize maxSize,
		@DefaultValue("1m") Duration trimInterval, @DefaultValue("true") boolean automatic) {

	LogTrimmer.Limits toLimits() {
		PropertyChecks.check(this.maxAge.compareTo(Duration.ofMillis(1)) >= 0, "retention.max-age", this.maxAge,
				"It must be 1ms or more.");
		PropertyChecks.positive("retention.trim-interval", this.trimInterval);
		if (this.maxSize != null) {
			PropertyChecks.positive("retention.max-size", this.maxSize);
		}
		return new LogTrimmer.Limits(this.maxAge, (this.maxSize != null) ? this.maxSize.toBytes() : Long.MAX_VALUE, 0);
	}

}
