package dev.fastbus.autoconfigure;

import dev.fastbus.Receiver;
import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.web.sse.EventStreams;

import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;

/**
 * What servlet and reactive event streams share. It is no component, so that no scan
 * finds it.
 */
@EnableConfigurationProperties(FastbusSseProperties.class)
final class EventStreamsConfiguration {

	@Bean
	EventStreams fastbusEventStreams(FastbusSseProperties properties, Receiver receiver, Buses buses) {
		DefaultBus bus = buses.defaultBus();
		return new EventStreams(receiver, bus.store().log(), bus.codec(), bus.meters().receiving(),
				properties.toSettings());
	}

	@Bean
	PhasedLifecycle fastbusBroadcastStreamsLifecycle(EventStreams streams) {
		return new PhasedLifecycle(Phases.STREAMING, streams::start, streams::stop);
	}

}
