package dev.fastbus.autoconfigure;

import dev.fastbus.BroadcastEvent;
import dev.fastbus.bus.Buses;
import dev.fastbus.event.EventReceiver;
import dev.fastbus.event.EventScanner;
import dev.fastbus.event.EventSender;
import dev.fastbus.event.EventTypes;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/**
 * Auto-configuration for {@link BroadcastEvent}. It subscribes to nothing unless a type
 * is marked.
 */
@AutoConfiguration
@ConditionalOnFastbus
public final class FastbusEventAutoConfiguration {

	@Bean
	static EventScanner fastbusEventScanner(ConfigurableApplicationContext context) {
		return new EventScanner(context);
	}

	@Bean
	EventSender fastbusEventSender(ObjectProvider<EventTypes> types, ObjectProvider<Buses> buses) {
		return new EventSender(types, buses);
	}

	@Bean
	PhasedLifecycle fastbusEventLifecycle(ObjectProvider<EventTypes> marked, Buses buses, ApplicationContext context) {
		EventTypes types = marked.getIfAvailable();
		return (types == null) ? PhasedLifecycle.idle() : PhasedLifecycle.starting(Phases.SUBSCRIBING,
				new EventReceiver(types, BusFactory.jsonMapper(context), buses.defaultBus(), context)::start);
	}

}
