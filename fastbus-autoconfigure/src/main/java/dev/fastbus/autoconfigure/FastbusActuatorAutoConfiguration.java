package dev.fastbus.autoconfigure;

import java.util.List;

import dev.fastbus.actuate.BusHealth;
import dev.fastbus.actuate.FastbusEndpoint;
import dev.fastbus.actuate.FastbusHealthIndicator;
import dev.fastbus.broadcast.Lanes;
import dev.fastbus.log.LogReader;
import dev.fastbus.postgres.ConnectionState;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.receive.DurableSubscriptions;
import dev.fastbus.receive.Subscriptions;
import dev.fastbus.spool.SpoolOutbox;
import io.micrometer.core.instrument.MeterRegistry;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;

/**
 * Auto-configuration for the health gauges and, with Actuator, the health indicator and
 * the endpoint.
 */
@AutoConfiguration
@ConditionalOnFastbus
public final class FastbusActuatorAutoConfiguration {

	@Bean
	@Lazy(false)
	BusHealth fastbusHealthState(Lanes lanes, Subscriptions subscriptions, ObjectProvider<DurableSubscriptions> durable,
			ObjectProvider<SpoolOutbox> spool, ObjectProvider<PostgresDatabase> databases,
			ObjectProvider<MeterRegistry> registries) {
		PostgresDatabase database = databases.getIfUnique();
		BusHealth health = new BusHealth(lanes, subscriptions, durable.getIfAvailable(), spool.getIfAvailable(),
				() -> (database != null) ? startupProblems(database.state()) : List.of());
		registries.ifUnique(health::registerGauges);
		return health;
	}

	private static List<String> startupProblems(ConnectionState state) {
		if (state.status() != ConnectionState.Status.STARTING) {
			return List.of();
		}
		Throwable failure = state.failure();
		return List.of("The database is not ready yet" + ((failure != null) ? " (" + failure.getMessage() + ")" : ""));
	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(HealthIndicator.class)
	static final class HealthConfiguration {

		@Bean
		@ConditionalOnEnabledHealthIndicator("fastbus")
		@ConditionalOnMissingBean(name = "fastbusHealthIndicator")
		FastbusHealthIndicator fastbusHealthIndicator(BusHealth health) {
			return new FastbusHealthIndicator(health);
		}

	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
	static final class EndpointConfiguration {

		@Bean
		@ConditionalOnAvailableEndpoint
		@ConditionalOnMissingBean
		FastbusEndpoint fastbusEndpoint(FastbusProperties properties, Lanes lanes, LogReader log,
				Subscriptions subscriptions, ObjectProvider<DurableSubscriptions> durable,
				ObjectProvider<SpoolOutbox> spool) {
			return new FastbusEndpoint(properties.toModeRules(), lanes, log, subscriptions, durable.getIfAvailable(),
					spool.getIfAvailable());
		}

	}

}
