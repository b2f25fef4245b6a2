package dev.fastbus.autoconfigure;

import dev.fastbus.Receiver;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.web.BroadcastStreams;
import dev.fastbus.web.sse.ServletBroadcastStreams;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for server-sent events. It maps no URL.
 */
@AutoConfiguration
@ConditionalOnFastbus
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@ConditionalOnMissingBean(BroadcastStreams.class)
@EnableConfigurationProperties(FastbusSseProperties.class)
public final class FastbusSseAutoConfiguration {

	// Stops before the web server begins to wait for open requests.
	private static final int PHASE = SmartLifecycle.DEFAULT_PHASE;

	@Bean
	ServletBroadcastStreams fastbusBroadcastStreams(FastbusSseProperties properties, Receiver receiver, Buses buses) {
		DefaultBus bus = buses.defaultBus();
		return new ServletBroadcastStreams(receiver, bus.store().log(), bus.codec(), properties.toSettings());
	}

	@Bean
	PhasedLifecycle fastbusBroadcastStreamsLifecycle(ServletBroadcastStreams streams) {
		return new PhasedLifecycle(PHASE, streams::start, streams::stop);
	}

}
