package dev.fastbus.autoconfigure;

import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

import dev.fastbus.bus.Buses;
import dev.fastbus.bus.DefaultBus;
import dev.fastbus.web.stomp.Route;
import dev.fastbus.web.stomp.SharedDestinations;
import dev.fastbus.web.stomp.StompBridge;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.messaging.simp.SimpMessagingTemplate;
import org.springframework.messaging.simp.broker.AbstractBrokerMessageHandler;
import org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler;
import org.springframework.messaging.simp.user.UserDestinationMessageHandler;
import org.springframework.messaging.support.InterceptableChannel;
import org.springframework.util.ClassUtils;

/**
 * Auto-configuration for STOMP. It has no condition on the broker, so that a property
 * that cannot work stops start-up instead of being ignored.
 */
@AutoConfiguration
@ConditionalOnFastbus
@EnableConfigurationProperties(FastbusStompProperties.class)
public final class FastbusStompAutoConfiguration {

	private static final String SHARED = "stomp.shared-destinations";

	private static final List<String> REQUIRED_CLASSES = List.of(
			"org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler",
			"org.springframework.web.socket.messaging.SessionSubscribeEvent");

	@Bean
	PhasedLifecycle fastbusStompLifecycle(FastbusStompProperties properties, ConfigurableApplicationContext context) {
		List<Route> routes = properties.toRoutes();
		if (routes.isEmpty()) {
			return PhasedLifecycle.idle();
		}
		requireClasses("stomp.routes", properties.routes(), context);
		return PhasedLifecycle.starting(Phases.SUBSCRIBING, Messaging.bridge(properties, routes, context));
	}

	@Bean
	PhasedLifecycle fastbusStompSharingLifecycle(FastbusStompProperties properties,
			ConfigurableApplicationContext context) {
		List<String> patterns = properties.sharedDestinations();
		if (patterns.isEmpty()) {
			return PhasedLifecycle.idle();
		}
		requireClasses(SHARED, patterns, context);
		return PhasedLifecycle.starting(Phases.SUBSCRIBING, Messaging.share(patterns, context));
	}

	private static void requireClasses(String property, Object value, ConfigurableApplicationContext context) {
		PropertyChecks.check(
				REQUIRED_CLASSES.stream().allMatch((name) -> ClassUtils.isPresent(name, context.getClassLoader())),
				property, value, "This property needs spring-boot-starter-websocket.");
	}

	// Apart, so that the optional classes are loaded only when a property asks for them.
	private static final class Messaging {

		static Runnable bridge(FastbusStompProperties properties, List<Route> routes,
				ConfigurableApplicationContext context) {
			SimpleBrokerMessageHandler broker = broker("stomp.routes", properties.routes(), context);
			Collection<String> prefixes = broker.getDestinationPrefixes();
			for (int i = 0; i < routes.size(); i++) {
				PropertyChecks.check(
						prefixes.isEmpty() || prefixes.stream().anyMatch(routes.get(i).prefix()::startsWith),
						"stomp.routes[" + i + "].destination", properties.routes().get(i).destination(),
						servesOnly(prefixes));
			}
			DefaultBus bus = context.getBean(Buses.class).defaultBus();
			return new StompBridge(bus.subscriptions(), bus.store().log(), broker, routes, context)::start;
		}

		static Runnable share(List<String> patterns, ConfigurableApplicationContext context) {
			SimpleBrokerMessageHandler broker = broker(SHARED, patterns, context);
			String userPrefix = context.getBean("brokerMessagingTemplate", SimpMessagingTemplate.class)
				.getUserDestinationPrefix();
			Collection<String> prefixes = broker.getDestinationPrefixes();
			for (String pattern : patterns) {
				PropertyChecks.check(!pattern.isBlank(), SHARED, patterns, "A pattern must not be empty.");
				PropertyChecks.check(
						prefixes.isEmpty() || Stream.concat(prefixes.stream(), Stream.of(userPrefix))
							.anyMatch((prefix) -> Route.mayBeginWith(pattern, prefix)),
						SHARED, pattern, servesOnly(prefixes));
			}
			SharedDestinations shared = new SharedDestinations(patterns,
					context.getBean(Buses.class).defaultBus().internalChannel("stomp"), broker,
					context.getBean(UserDestinationMessageHandler.class), userPrefix, context);
			context.getBean("brokerChannel", InterceptableChannel.class).addInterceptor(shared);
			return shared::start;
		}

		private static SimpleBrokerMessageHandler broker(String property, Object value,
				ConfigurableApplicationContext context) {
			return context.getBeanProvider(AbstractBrokerMessageHandler.class)
				.stream()
				.filter(SimpleBrokerMessageHandler.class::isInstance)
				.map(SimpleBrokerMessageHandler.class::cast)
				.findFirst()
				.orElseThrow(() -> PropertyChecks.invalid(property, value,
						"This property needs Spring's simple broker: use @EnableWebSocketMessageBroker, "
								+ "and enableSimpleBroker rather than a relay."));
		}

		private static String servesOnly(Collection<String> prefixes) {
			return "The simple broker serves only destinations that begin with one of " + prefixes + ".";
		}

	}

}
