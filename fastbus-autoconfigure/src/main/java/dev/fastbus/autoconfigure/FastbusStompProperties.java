package dev.fastbus.autoconfigure;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

import dev.fastbus.store.ChannelPattern;
import dev.fastbus.web.stomp.Route;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.ConstructorBinding;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Properties of the bridge to Spring's simple STOMP broker.
 *
 * @param routes Channel patterns to forward, each with its destination.
 * @param sharedDestinations Destination patterns, such as /topic/**, for which what the
 * application sends reaches the sessions of every instance.
 */
@ConfigurationProperties("fastbus.stomp")
public record FastbusStompProperties(@DefaultValue List<StompRoute> routes,
		@DefaultValue List<String> sharedDestinations) {

	@ConstructorBinding
	public FastbusStompProperties {
		sharedDestinations = PropertyChecks.tidy(sharedDestinations);
	}

	public FastbusStompProperties(List<StompRoute> routes) {
		this(routes, List.of());
	}

	List<Route> toRoutes() {
		List<Route> parsed = new ArrayList<>();
		for (StompRoute route : this.routes) {
			String name = "stomp.routes[" + parsed.size() + "].";
			ChannelPattern pattern = parse(name + "pattern", route.pattern(),
					() -> ChannelPattern.parse(route.pattern()));
			parsed.add(parse(name + "destination", route.destination(), () -> Route.of(pattern, route.destination())));
		}
		return parsed;
	}

	private static <T> T parse(String name, @Nullable String value, Supplier<T> parser) {
		try {
			return parser.get();
		}
		catch (IllegalArgumentException ex) {
			throw PropertyChecks.invalid(name, value, ex.getMessage() + ".");
		}
	}

	/**
	 * One pattern to forward.
	 *
	 * @param pattern Channels to forward.
	 * @param destination Destination of the simple broker. If it ends in {channel}, each
	 * channel has its own.
	 */
	public record StompRoute(@Nullable String pattern, @Nullable String destination) {

		public StompRoute {
			pattern = PropertyChecks.tidy(pattern);
			destination = PropertyChecks.tidy(destination);
		}

	}

}
