package dev.fastbus.autoconfigure;

import dev.fastbus.broadcast.Delivery;
import dev.fastbus.metrics.SpoolMeters;
import dev.fastbus.spool.SpoolOutbox;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for {@code store-and-forward}. The broadcaster starts and stops the
 * spool with its other lanes.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusSpoolProperties.class)
public final class FastbusSpoolAutoConfiguration {

	@Bean
	@ConditionalOnMissingBean
	@ConditionalOnProperty("fastbus.spool.directory")
	SpoolOutbox fastbusSpoolOutbox(FastbusSpoolProperties properties, Delivery delivery,
			ObjectProvider<MeterRegistry> registries) {
		SpoolOutbox outbox = new SpoolOutbox(properties.toSettings(), delivery);
		registries.ifUnique((registry) -> SpoolMeters.register(registry, outbox::spoolStatus));
		return outbox;
	}

}
