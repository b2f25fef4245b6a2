package dev.fastbus.autoconfigure;

import dev.fastbus.actuate.FastbusEndpoint;
import dev.fastbus.actuate.FastbusHealthIndicator;
import dev.fastbus.bus.Buses;

import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/**
 * Auto-configuration for the health indicator and the endpoint.
 */
@AutoConfiguration
@ConditionalOnFastbus
public final class FastbusActuatorAutoConfiguration {

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(HealthIndicator.class)
	static final class HealthConfiguration {

		@Bean
		@ConditionalOnEnabledHealthIndicator("fastbus")
		@ConditionalOnMissingBean(name = "fastbusHealthIndicator")
		FastbusHealthIndicator fastbusHealthIndicator(Buses buses) {
			return new FastbusHealthIndicator(buses);
		}

	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
	static final class EndpointConfiguration {

		@Bean
		@ConditionalOnAvailableEndpoint
		@ConditionalOnMissingBean
		FastbusEndpoint fastbusEndpoint(Buses buses, Environment environment) {
			Access access = Binder.get(environment).bind(FastbusEndpoint.ACCESS, Access.class).orElse(Access.READ_ONLY);
			return new FastbusEndpoint(buses, access == Access.UNRESTRICTED);
		}

	}

}
