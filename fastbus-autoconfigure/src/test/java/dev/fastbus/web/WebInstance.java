package dev.fastbus.web;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.bus.Buses;
import dev.fastbus.testbed.TestDatabase;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.context.LifecycleAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.Configurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.JdbcTemplateAutoConfiguration;
import org.springframework.boot.reactor.netty.autoconfigure.NettyReactiveWebServerAutoConfiguration;
import org.springframework.boot.tomcat.autoconfigure.servlet.TomcatServletWebServerAutoConfiguration;
import org.springframework.boot.webflux.autoconfigure.HttpHandlerAutoConfiguration;
import org.springframework.boot.webflux.autoconfigure.WebFluxAutoConfiguration;
import org.springframework.boot.webflux.autoconfigure.error.ErrorWebFluxAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.DispatcherServletAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.WebMvcAutoConfiguration;
import org.springframework.boot.webmvc.autoconfigure.error.ErrorMvcAutoConfiguration;
import org.springframework.boot.websocket.autoconfigure.servlet.WebSocketMessagingAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.Lifecycle;
import org.springframework.http.codec.ServerSentEvent;
import org.springframework.util.ClassUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ServerWebExchange;

import static dev.fastbus.TestInstance.TIMEOUT;

/**
 * One instance of a web application on Tomcat or Netty, with a controller that streams
 * any pattern.
 */
record WebInstance(ConfigurableApplicationContext context, int port) implements AutoCloseable {

	static WebInstance start(TestDatabase database, String... properties) {
		return start(database, List.of(), properties);
	}

	static WebInstance start(TestDatabase database, List<Class<?>> classes, String... properties) {
		return start(Stack.SERVLET, database, classes, properties);
	}

	static WebInstance start(Stack stack, TestDatabase database, List<Class<?>> classes, String... properties) {
		return start(stack,
				new SpringApplicationBuilder(classes.toArray(Class[]::new)).properties(
						"spring.datasource.url=" + database.url(), "spring.datasource.username=" + database.username(),
						"spring.datasource.password=" + database.password(), "spring.datasource.hikari.minimum-idle=0"),
				List.of(DataSourceAutoConfiguration.class, JdbcTemplateAutoConfiguration.class), properties);
	}

	static WebInstance inMemory(Stack stack, String... properties) {
		return start(stack, new SpringApplicationBuilder().properties("fastbus.store=memory"), List.of(), properties);
	}

	private static WebInstance start(Stack stack, SpringApplicationBuilder builder, List<Class<?>> storage,
			String... properties) {
		boolean servlet = stack == Stack.SERVLET;
		List<Class<?>> automatic = new ArrayList<>(storage);
		automatic.add(LifecycleAutoConfiguration.class);
		automatic.addAll(servlet
				? List.of(TomcatServletWebServerAutoConfiguration.class, DispatcherServletAutoConfiguration.class,
						WebMvcAutoConfiguration.class, ErrorMvcAutoConfiguration.class,
						WebSocketMessagingAutoConfiguration.class)
				: List.of(NettyReactiveWebServerAutoConfiguration.class, HttpHandlerAutoConfiguration.class,
						WebFluxAutoConfiguration.class, ErrorWebFluxAutoConfiguration.class));
		for (String name : ImportCandidates.load(AutoConfiguration.class, null)) {
			if (name.startsWith("dev.fastbus.")) {
				automatic.add(ClassUtils.resolveClassName(name, null));
			}
		}
		ConfigurableApplicationContext context = builder
			.web(servlet ? WebApplicationType.SERVLET : WebApplicationType.REACTIVE)
			.sources(servlet ? ServletStreams.class : ReactiveStreams.class)
			.sources(Configurations.getClasses(AutoConfigurations.of(automatic.toArray(Class[]::new))))
			.bannerMode(Banner.Mode.OFF)
			.registerShutdownHook(false)
			.properties("server.address=127.0.0.1", "server.port=0")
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

	enum Stack {

		SERVLET, REACTIVE

	}

	/**
	 * A user's view has the messages whose header "to" names them, each as the payload's
	 * JSON.
	 */
	abstract static class Streams {

		final AtomicReference<Supplier<Object>> snapshot = new AtomicReference<>(() -> "state");

		static Predicate<ReceivedMessage> addressedTo(String user) {
			return (message) -> message.headers().get("to").equals(user);
		}

		static Object payload(ReceivedMessage message) {
			return message.as(Object.class);
		}

	}

	@RestController
	static class ServletStreams extends Streams {

		private final BroadcastStreams streams;

		ServletStreams(BroadcastStreams streams) {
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

		@GetMapping("/users/{user}/events")
		void usersEvents(@PathVariable String user, HttpServletRequest request, HttpServletResponse response) {
			this.streams.withFilter(addressedTo(user)).withMapper(Streams::payload).open("mail", request, response);
		}

		@GetMapping("/users/{user}/state")
		void usersState(@PathVariable String user, HttpServletRequest request, HttpServletResponse response) {
			this.streams.withFilter(addressedTo(user)).open("mail", request, response, () -> user);
		}

	}

	@RestController
	static class ReactiveStreams extends Streams {

		final CompletableFuture<Void> limit = new CompletableFuture<>();

		final AtomicInteger emitted = new AtomicInteger();

		private final ReactiveBroadcastStreams streams;

		ReactiveStreams(ReactiveBroadcastStreams streams) {
			this.streams = streams;
		}

		@GetMapping("/events/{pattern}")
		Flux<ServerSentEvent<String>> events(@PathVariable String pattern, ServerWebExchange exchange) {
			return this.streams.open(pattern, exchange);
		}

		@GetMapping("/state/{pattern}")
		Flux<ServerSentEvent<String>> state(@PathVariable String pattern, ServerWebExchange exchange) {
			return this.streams.open(pattern, exchange, () -> Mono.fromSupplier(this.snapshot.get()));
		}

		@GetMapping("/users/{user}/events")
		Flux<ServerSentEvent<String>> usersEvents(@PathVariable String user, ServerWebExchange exchange) {
			return this.streams.withFilter(addressedTo(user)).withMapper(Streams::payload).open("mail", exchange);
		}

		@GetMapping("/users/{user}/state")
		Flux<ServerSentEvent<String>> usersState(@PathVariable String user, ServerWebExchange exchange) {
			return this.streams.withFilter(addressedTo(user)).open("mail", exchange, () -> Mono.just(user));
		}

		@GetMapping("/limited/{pattern}")
		Flux<ServerSentEvent<String>> limited(@PathVariable String pattern, ServerWebExchange exchange) {
			return this.streams.open(pattern, exchange).takeUntilOther(Mono.fromFuture(this.limit));
		}

		@GetMapping("/counted/{pattern}")
		Flux<ServerSentEvent<String>> counted(@PathVariable String pattern, ServerWebExchange exchange) {
			return this.streams.open(pattern, exchange).doOnNext((event) -> this.emitted.incrementAndGet());
		}

	}

}
