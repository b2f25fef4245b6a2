package dev.fastbus.autoconfigure;

import java.util.Collection;
import java.util.List;

import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.web.stomp.Route;
import dev.fastbus.web.stomp.StompBridge;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.simp.broker.AbstractBrokerMessageHandler;
import org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler;
import org.springframework.util.ClassUtils;

/**
 * Auto-configuration for the STOMP bridge. It has no condition on the broker, so that a
 * route that cannot work stops start-up instead of being ignored.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusStompProperties.class)
public final class FastbusStompAutoConfiguration {

	private static final int PHASE = 200;

	private static final List<String> REQUIRED_CLASSES = List.of(
			"org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler",
			"org.springframework.web.socket.messaging.SessionSubscribeEvent");

	@Bean
	PhasedLifecycle fastbusStompLifecycle(FastbusStompProperties properties, ConfigurableApplicationContext context) {
		List<Route> routes = properties.toRoutes();
		if (routes.isEmpty()) {
			return new PhasedLifecycle(PHASE, () -> {
			}, () -> {
			});
		}
		PropertyChecks.check(
				REQUIRED_CLASSES.stream().allMatch((name) -> ClassUtils.isPresent(name, context.getClassLoader())),
				"stomp.routes", properties.routes(), "The STOMP bridge needs spring-boot-starter-websocket.");
		StompBridge bridge = Messaging.bridge(properties, routes, context);
		return new PhasedLifecycle(PHASE, bridge::start, () -> {
		});
	}

	// Apart, so that the optional classes are loaded only when there is a route.
	private static final class Messaging {

		static StompBridge bridge(FastbusStompProperties properties, List<Route> routes,
				ConfigurableApplicationContext context) {
			SimpleBrokerMessageHandler broker = context.getBeanProvider(AbstractBrokerMessageHandler.class)
				.stream()
				.filter(SimpleBrokerMessageHandler.class::isInstance)
				.map(SimpleBrokerMessageHandler.class::cast)
				.findFirst()
				.orElseThrow(() -> PropertyChecks.invalid("stomp.routes", properties.routes(),
						"The STOMP bridge needs Spring's simple broker: use @EnableWebSocketMessageBroker, "
								+ "and enableSimpleBroker rather than a relay."));
			Collection<String> prefixes = broker.getDestinationPrefixes();
			for (int i = 0; i < routes.size(); i++) {
				PropertyChecks.check(
						prefixes.isEmpty() || prefixes.stream().anyMatch(routes.get(i).prefix()::startsWith),
						"stomp.routes[" + i + "].destination", properties.routes().get(i).destination(),
						"The simple broker serves only destinations that begin with one of " + prefixes + ".");
			}
			DefaultBus bus = context.getBean(Buses.class).defaultBus();
			return new StompBridge(bus.subscriptions(), bus.store().log(), broker, routes, context);
		}

	}

}
