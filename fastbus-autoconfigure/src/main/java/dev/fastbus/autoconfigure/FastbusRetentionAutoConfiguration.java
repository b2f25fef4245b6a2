package dev.fastbus.autoconfigure;

import dev.fastbus.BroadcastRetention;
import dev.fastbus.log.LogTrimmer;
import dev.fastbus.log.MessageLog;
import dev.fastbus.log.Retention;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigureOrder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for retention. It comes late, so that it sees the log of any store.
 */
@AutoConfiguration
@AutoConfigureOrder(AutoConfigureOrder.DEFAULT_ORDER + 100)
@ConditionalOnFastbus
@ConditionalOnBean(LogTrimmer.class)
@ConditionalOnMissingBean(BroadcastRetention.class)
@EnableConfigurationProperties(FastbusRetentionProperties.class)
public final class FastbusRetentionAutoConfiguration {

	private static final int PHASE = 100;

	@Bean
	Retention fastbusRetention(MessageLog log, LogTrimmer trimmer, FastbusRetentionProperties properties) {
		return new Retention(log, trimmer, properties.toLimits());
	}

	@Bean
	PhasedLifecycle fastbusRetentionLifecycle(Retention retention, FastbusRetentionProperties properties) {
		return new PhasedLifecycle(PHASE, () -> {
			if (properties.automatic()) {
				retention.start(properties.trimInterval());
			}
		}, retention::stop);
	}

}
