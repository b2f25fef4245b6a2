package dev.fastbus.autoconfigure;

import dev.fastbus.Bus;
import dev.fastbus.broadcast.SendTracer;
import dev.fastbus.metrics.MessageObservations;
import dev.fastbus.receive.HandlerDecorator;
import io.micrometer.observation.ObservationRegistry;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for tracing. An observation registry is not enough to turn it on:
 * every Actuator application has one, and would pay for a timer on each message.
 */
@AutoConfiguration(
		afterName = { "org.springframework.boot.micrometer.observation.autoconfigure.ObservationAutoConfiguration",
				"org.springframework.boot.micrometer.tracing.autoconfigure.MicrometerTracingAutoConfiguration" })
@ConditionalOnFastbus
@ConditionalOnBooleanProperty(name = "management.observations.enable.fastbus", matchIfMissing = true)
@ConditionalOnBean(value = ObservationRegistry.class,
		type = "io.micrometer.tracing.handler.PropagatingSenderTracingObservationHandler")
public final class FastbusTracingAutoConfiguration {

	@Bean
	@ConditionalOnMissingBean({ SendTracer.class, HandlerDecorator.class })
	MessageObservations fastbusObservations(ObservationRegistry registry) {
		return new MessageObservations(registry, Bus.DEFAULT_NAME);
	}

}
