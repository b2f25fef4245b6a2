package dev.fastbus.web;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.bus.Buses;
import dev.fastbus.testbed.TestDatabase;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;

import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.Configurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcTemplateAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration;
import org.springframework.boot.websocket.autoconfigure.servlet.WebSocketMessagingAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.Lifecycle;
import org.springframework.util.ClassUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

import static dev.fastbus.TestInstance.TIMEOUT;

/**
 * One instance of a web application on Tomcat, with a controller that streams any
 * pattern.
 */
record WebInstance(ConfigurableApplicationContext context, int port) implements AutoCloseable {

	static WebInstance start(TestDatabase database, String... properties) {
		return start(database, List.of(), properties);
	}

	static WebInstance start(TestDatabase database, List<Class<?>> classes, String... properties) {
		List<Class<?>> automatic = new ArrayList<>(List.of(DataSourceAutoConfiguration.class,
				JdbcTemplateAutoConfiguration.class, TomcatServletWebServerAutoConfiguration.class,
				DispatcherServletAutoConfiguration.class, WebMvcAutoConfiguration.class,
				ErrorMvcAutoConfiguration.class, WebSocketMessagingAutoConfiguration.class));
		for (String name : ImportCandidates.load(AutoConfiguration.class, null)) {
			if (name.startsWith("dev.fastbus.")) {
				automatic.add(ClassUtils.resolveClassName(name, null));
			}
		}
		ConfigurableApplicationContext context = new SpringApplicationBuilder(Streams.class)
			.sources(classes.toArray(Class[]::new))
			.sources(Configurations.getClasses(AutoConfigurations.of(automatic.toArray(Class[]::new))))
			.bannerMode(Banner.Mode.OFF)
			.registerShutdownHook(false)
			.properties("server.address=127.0.0.1", "server.port=0", "spring.datasource.url=" + database.url(),
					"spring.datasource.username=" + database.username(),
					"spring.datasource.password=" + database.password(), "spring.datasource.hikari.minimum-idle=0")
			.properties(properties)
			.run();
		return new WebInstance(context, context.getEnvironment().getRequiredProperty("local.server.port", int.class));
	}

	/** Sends the numbers as text, and waits until they are stored. */
	static void sendNumbers(Broadcaster broadcaster, String channel, int first, int last) {
		numbers(first, last).forEach((number) -> broadcaster.broadcast(channel, number));
		broadcaster.flush(TIMEOUT);
	}

	static List<String> numbers(int first, int last) {
		return IntStream.rangeClosed(first, last).mapToObj(Integer::toString).toList();
	}

	/** Removes every entry, as retention would. */
	static void expireAll(TestDatabase database) {
		database.execute("SELECT fastbus_log.trim(30000, NULL, NULL, " + Long.MAX_VALUE + ")");
	}

	Broadcaster broadcaster() {
		return this.context.getBean(Broadcaster.class);
	}

	Position send(String channel, Object payload) {
		return send(OutgoingMessage.of(channel, payload));
	}

	Position send(OutgoingMessage message) {
		return ((Outcome.Stored) broadcaster().withMode(DeliveryMode.SYNC).broadcast(message).await(TIMEOUT))
			.position();
	}

	Lifecycle streams() {
		return this.context.getBean("fastbusBroadcastStreamsLifecycle", Lifecycle.class);
	}

	int subscriptions() {
		return this.context.getBean(Buses.class).defaultBus().subscriptions().status().subscriptions().size();
	}

	void snapshotFrom(Supplier<Object> supplier) {
		this.context.getBean(Streams.class).snapshot.set(supplier);
	}

	@Override
	public void close() {
		this.context.close();
	}

	@RestController
	static class Streams {

		private final AtomicReference<Supplier<Object>> snapshot = new AtomicReference<>(() -> "state");

		private final BroadcastStreams streams;

		Streams(BroadcastStreams streams) {
			this.streams = streams;
		}

		@GetMapping("/events/{pattern}")
		void events(@PathVariable String pattern, HttpServletRequest request, HttpServletResponse response) {
			this.streams.open(pattern, request, response);
		}

		@GetMapping("/state/{pattern}")
		void state(@PathVariable String pattern, HttpServletRequest request, HttpServletResponse response) {
			this.streams.open(pattern, request, response, () -> this.snapshot.get().get());
		}

	}

}
