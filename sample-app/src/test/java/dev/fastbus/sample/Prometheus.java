package dev.fastbus.sample;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

import tools.jackson.databind.JsonNode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * An installed Prometheus on loopback, scraping one sample.
 */
final class Prometheus implements AutoCloseable {

	private final int port;

	private final Process process;

	private final Path log;

	Prometheus(Path directory, int target, Path rules) throws IOException {
		Path configuration = Files.writeString(directory.resolve("prometheus.yml"), """
				global: {scrape_interval: 1s, evaluation_interval: 1s}
				rule_files: ['%s']
				scrape_configs:
				  - job_name: sample
				    metrics_path: /actuator/prometheus
				    static_configs: [{targets: ['127.0.0.1:%s']}]
				""".formatted(rules, target));
		this.port = freePort();
		this.log = directory.resolve("prometheus.log");
		this.process = new ProcessBuilder("prometheus", "--config.file=" + configuration,
				"--storage.tsdb.path=" + directory.resolve("data"), "--web.listen-address=127.0.0.1:" + this.port)
			.redirectErrorStream(true)
			.redirectOutput(this.log.toFile())
			.start();
	}

	static int freePort() throws IOException {
		try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
			return free.getLocalPort();
		}
	}

	static void assumeInstalled(String program) {
		assumeTrue(
				Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
					.anyMatch((directory) -> Files.isExecutable(Path.of(directory, program))),
				program + " is not on the PATH; Debian has it in the package prometheus");
	}

	void awaitScrape() {
		Sample.await().ignoreExceptionsInstanceOf(UncheckedIOException.class).until(() -> {
			if (!this.process.isAlive()) {
				throw new IllegalStateException("Prometheus ended: " + Files.readString(this.log));
			}
			return get("/-/ready").statusCode() == 200 && !query("up == 1").isEmpty();
		});
	}

	/** Returns the values of a query's series, leaving out those that are no number. */
	List<Double> query(String expression) {
		HttpResponse<String> response = get(
				"/api/v1/query?query=" + URLEncoder.encode(expression, StandardCharsets.UTF_8));
		assertThat(response.statusCode()).as("%s gave %s", expression, response.body()).isEqualTo(200);
		return Sample.json(response)
			.at("/data/result")
			.valueStream()
			.map((series) -> series.at("/value/1"))
			.map(JsonNode::asString)
			.filter((value) -> !value.equals("NaN") && !value.endsWith("Inf"))
			.map(Double::valueOf)
			.toList();
	}

	private HttpResponse<String> get(String path) {
		return Sample.send(HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + this.port + path)));
	}

	@Override
	public void close() {
		this.process.destroyForcibly().onExit().join();
	}

}
