package dev.fastbus.sample;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;

import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.MapPropertySource;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/**
 * Starts the application a second time, and passes requests for {@code /b/api/shop/**} to
 * it as a load balancer would. The two share this JVM for convenience, but hear of each
 * other only through the database.
 */
@RestController
final class SecondInstance implements ApplicationRunner, AutoCloseable {

	private static final Logger logger = LoggerFactory.getLogger(SecondInstance.class);

	private static final String PREFIX = "/b";

	private static final Duration TIMEOUT = Duration.ofSeconds(15);

	private final HttpClient http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

	private final boolean wanted;

	private final @Nullable EmbeddedDatabase database;

	private volatile @Nullable ConfigurableApplicationContext context;

	SecondInstance(@Value("${sample.second-instance}") boolean wanted, ObjectProvider<EmbeddedDatabase> database) {
		this.wanted = wanted;
		this.database = database.getIfAvailable();
	}

	@Override
	public void run(ApplicationArguments arguments) {
		if (!this.wanted) {
			return;
		}
		ApplicationContextInitializer<ConfigurableApplicationContext> identity = (second) -> second.getEnvironment()
			.getPropertySources()
			.addFirst(new MapPropertySource("secondInstance",
					Map.of("server.port", 0, "sample.instance", Instance.B.name(), "sample.second-instance", false)));
		this.context = SampleApplication.builder()
			.initializers(identity, new StorageInitializer(this.database))
			.registerShutdownHook(false)
			.run(arguments.getSourceArgs());
		logger.info("Instance B is at {}", address());
	}

	boolean isRunning() {
		return this.context != null;
	}

	@RequestMapping(path = PREFIX + "/api/shop/**", method = { RequestMethod.GET, RequestMethod.POST })
	ResponseEntity<byte[]> relay(HttpServletRequest request) throws IOException, InterruptedException {
		URI target = URI.create(address() + request.getRequestURI().substring(PREFIX.length()) + "?"
				+ Objects.toString(request.getQueryString(), ""));
		HttpResponse<byte[]> response = this.http.send(HttpRequest.newBuilder(target)
			.method(request.getMethod(), HttpRequest.BodyPublishers.noBody())
			.timeout(TIMEOUT)
			.build(), HttpResponse.BodyHandlers.ofByteArray());
		return ResponseEntity.status(response.statusCode())
			.contentType(MediaType.APPLICATION_JSON)
			.body(response.body());
	}

	private String address() {
		ConfigurableApplicationContext running = this.context;
		if (running == null) {
			throw new ResponseStatusException(HttpStatus.NOT_FOUND, "Instance B is not running");
		}
		return "http://127.0.0.1:" + running.getEnvironment().getProperty("local.server.port");
	}

	@Override
	public void close() {
		ConfigurableApplicationContext running = this.context;
		if (running != null) {
			running.close();
		}
	}

}
