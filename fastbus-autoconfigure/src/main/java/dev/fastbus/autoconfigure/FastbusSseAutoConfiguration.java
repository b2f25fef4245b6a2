package dev.fastbus.autoconfigure;

import dev.fastbus.web.BroadcastStreams;
import dev.fastbus.web.ReactiveBroadcastStreams;
import dev.fastbus.web.sse.EventStreams;
import dev.fastbus.web.sse.FluxBroadcastStreams;
import dev.fastbus.web.sse.ServletBroadcastStreams;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;

/**
 * Auto-configuration for server-sent events. It maps no URL.
 */
@AutoConfiguration
@ConditionalOnFastbus
@ConditionalOnWebApplication
public final class FastbusSseAutoConfiguration {

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
	@ConditionalOnMissingBean(BroadcastStreams.class)
	@Import(EventStreamsConfiguration.class)
	static class Servlet {

		@Bean
		ServletBroadcastStreams fastbusBroadcastStreams(EventStreams streams) {
			return new ServletBroadcastStreams(streams);
		}

	}

	@Configuration(proxyBeanMethods = false)
	@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
	@ConditionalOnMissingBean(ReactiveBroadcastStreams.class)
	@Import(EventStreamsConfiguration.class)
	static class Reactive {

		@Bean
		FluxBroadcastStreams fastbusReactiveBroadcastStreams(EventStreams streams) {
			return new FluxBroadcastStreams(streams);
		}

	}

}
