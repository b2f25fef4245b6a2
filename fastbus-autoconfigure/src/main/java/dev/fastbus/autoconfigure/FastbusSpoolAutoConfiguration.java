package dev.fastbus.autoconfigure;

import dev.fastbus.broadcast.Delivery;
import dev.fastbus.log.LogIdentity;
import dev.fastbus.memory.MemoryLog;
import dev.fastbus.metrics.SpoolMeters;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresLogIdentity;
import dev.fastbus.spool.SpoolOutbox;
import io.micrometer.core.instrument.MeterRegistry;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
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

	// Not a condition, which AOT would freeze: a directory is often set at deployment.
	@Bean
	@ConditionalOnMissingBean
	@Nullable SpoolOutbox fastbusSpoolOutbox(FastbusSpoolProperties properties, Delivery delivery,
			ObjectProvider<PostgresDatabase> databases, ObjectProvider<MeterRegistry> registries) {
		if (properties.directory() == null) {
			return null;
		}
		// A parent context's database is not that of a bus in memory.
		PostgresDatabase database = (delivery.log() instanceof MemoryLog) ? null : databases.getIfAvailable();
		SpoolOutbox outbox = new SpoolOutbox(properties.toSettings(), delivery,
				(database != null) ? new PostgresLogIdentity(database) : LogIdentity.random());
		registries.ifUnique((registry) -> SpoolMeters.register(registry, outbox::spoolStatus));
		return outbox;
	}

}
