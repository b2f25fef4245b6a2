package dev.fastbus.web;

import java.io.File;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.BroadcastListener;
import dev.fastbus.Broadcaster;
import dev.fastbus.ReceivedMessage;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.http.codec.ServerSentEvent;
import org.springframework.util.Assert;
import org.springframework.util.ClassUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ServerWebExchange;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Runs whole applications, each in a JVM whose class path lacks the other web stack.
 */
class OptionalLibrariesTests {

	private static final String UNUSED = "kotlin|context-propagation|websocket|messaging|kafka|jpa|hibernate|actuator";

	@TempDir
	Path directory;

	@Test
	void webFluxOnNettyNeedsNoServletClass() throws Exception {
		assertStreams(ReactiveApplication.class, "servlet|tomcat|webmvc", "jakarta.servlet.Servlet");
	}

	@Test
	void webFluxOnTomcatNeedsNoNetty() throws Exception {
		assertStreams(ReactiveApplication.class, "netty|webmvc", "io.netty.channel.Channel");
	}

	@Test
	void servletsAndFuturesNeedNoReactiveLibrary() throws Exception {
		assertStreams(ServletApplication.class, "react|netty|webflux", "org.reactivestreams.Publisher");
	}

	private void assertStreams(Class<?> application, String absentJars, String absentClass) throws Exception {
		String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
			.filter((entry) -> !new File(entry).getName().matches(".*(" + absentJars + "|" + UNUSED + ").*\\.jar"))
			.collect(Collectors.joining(File.pathSeparator));
		Path output = this.directory.resolve("output");
		Process child = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
				"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, Visit.class.getName(),
				application.getName(), absentClass)
			.redirectErrorStream(true)
			.redirectOutput(output.toFile())
			.start();
		try {
			child.waitFor(100, TimeUnit.SECONDS);
		}
		finally {
			child.destroyForcibly();
		}
		assertThat(Files.readString(output)).containsPattern("Got data: ?\"HELLO\"").contains("Stopped");
	}

	static final class Visit {

		public static void main(String[] args) throws Exception {
			Assert.state(!ClassUtils.isPresent(args[1], null), args[1] + " is present");
			try (ConfigurableApplicationContext context = SpringApplication.run(Class.forName(args[0]),
					"--fastbus.store=memory", "--server.address=127.0.0.1", "--server.port=0")) {
				URI uri = URI.create("http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port"));
				Iterator<String> data = HttpClient.newHttpClient()
					.send(HttpRequest.newBuilder(uri).version(HttpClient.Version.HTTP_1_1).build(),
							BodyHandlers.ofLines())
					.body()
					.filter((line) -> line.startsWith("data:") && !line.endsWith("{}"))
					.iterator();
				context.getBean(Broadcaster.class).broadcast("in", "");
				context.getBean(Broadcaster.class).broadcast("in", "HELLO");
				System.out.println("Got " + data.next());
			}
			System.out.println("Stopped");
			System.exit(0);
		}

	}

	@EnableAutoConfiguration
	@RestController
	record ReactiveApplication(ReactiveBroadcastStreams streams, Broadcaster broadcaster) {

		@BroadcastListener("in")
		Mono<?> relay(String text) {
			return Mono.fromSupplier(() -> this.broadcaster.broadcast("out", text));
		}

		@GetMapping("/")
		Flux<ServerSentEvent<String>> events(ServerWebExchange exchange) {
			return this.streams.withFilter((message) -> !message.text().isEmpty())
				.withMapper(ReceivedMessage::text)
				.open("out", exchange);
		}

	}

	@EnableAutoConfiguration
	@RestController
	record ServletApplication(BroadcastStreams streams, Broadcaster broadcaster) {

		@BroadcastListener("in")
		CompletionStage<?> relay(String text) {
			return CompletableFuture.supplyAsync(() -> this.broadcaster.broadcast("out", text));
		}

		@GetMapping("/")
		void events(HttpServletRequest request, HttpServletResponse response) {
			this.streams.withFilter((message) -> !message.text().isEmpty())
				.withMapper(ReceivedMessage::text)
				.open("out", request, response);
		}

	}

}
