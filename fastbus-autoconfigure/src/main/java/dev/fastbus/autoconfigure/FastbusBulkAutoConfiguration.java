package dev.fastbus.autoconfigure;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

import dev.fastbus.broadcast.Delivery;
import dev.fastbus.broadcast.MessageEncoder;
import dev.fastbus.bulk.BulkLane;

/**
 * Auto-configuration for bulk ingest.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(BulkProperties.class)
public final class FastbusBulkAutoConfiguration {

	@Bean
	BulkLane fastbusBulkLane(BulkProperties properties, Delivery delivery, MessageEncoder encoder) {
		return new BulkLane(delivery, encoder, properties.maxOpen());
	}

}
