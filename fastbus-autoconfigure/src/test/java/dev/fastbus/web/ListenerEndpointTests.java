package dev.fastbus.web;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.BroadcastListener;
import dev.fastbus.DurableListeners;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Instances;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.boot.actuate.autoconfigure.endpoint.EndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.jackson.JacksonEndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.WebEndpointAutoConfiguration;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementContextAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.jdbc.core.JdbcTemplate;

import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * An operator's work through HTTP, on an instance that runs no listener.
 */
@ExtendWith(OutputCaptureExtension.class)
class ListenerEndpointTests {

	private static final String WRITABLE = "management.endpoint.fastbus.access=unrestricted";

	@RegisterExtension
	final Instances bus = new Instances();

	private final HttpClient client = HttpClient.newHttpClient();

	private WebInstance operator;

	@BeforeEach
	void createTable() {
		this.bus.database()
			.execute("CREATE TABLE effect (text text, CONSTRAINT edible CHECK (text <> 'secret poison'))");
	}

	@Test
	void oneBadMessageAmongManyIsSetAsideAndRetriedAfterTheLogIsTrimmed() throws Exception {
		TestInstance worker = startWorker("fastbus.durable.on-failure=dead-letter");
		startOperator(WRITABLE);
		List<String> texts = new ArrayList<>(Instances.numbers(0, 10_000));
		texts.set(4_321, "secret poison");
		texts.forEach((text) -> worker.broadcaster().broadcast("orders", text));
		worker.broadcaster().flush(TestInstance.TIMEOUT);

		eventually().until(() -> listener().get("lag").asLong() == 0);
		assertThat(effects()).isEqualTo(9_999);
		JsonNode listener = listener();
		assertThat(listener.get("state").asString()).isEqualTo("undeclared");
		assertThat(listener.at("/shared/partitions/0/owner")).isEqualTo(listener.at("/shared/instances/0"));
		assertThat(listener.at("/shared/deadLetters")).singleElement().satisfies((letter) -> {
			assertThat(letter.get("sequence").asLong()).isEqualTo(4_322);
			assertThat(letter.get("error").asString()).endsWith("DataIntegrityViolationException");
		});
		assertThat(listener.toString()).doesNotContain("secret");

		WebInstance.expireAll(this.bus.database());
		assertThat(this.bus.database().queryLong("SELECT count(*) FROM fastbus_log.message")).isZero();
		this.bus.database().execute("ALTER TABLE effect DROP CONSTRAINT edible");
		List<CompletableFuture<HttpResponse<String>>> operators = List.of(post("retry", ", \"sequence\": 4322"),
				post("retry", ", \"sequence\": 4322"));

		assertThat(operators).map((answer) -> answer.join().statusCode()).contains(200);
		eventually().until(() -> listener().at("/shared/deadLetterCount").asInt() == 0);
		worker.close();
		assertThat(effects()).isEqualTo(10_000);
	}

	@Test
	void stoppedListenerIsExplainedSkippedPausedAndMoved(CapturedOutput output) {
		TestInstance worker = startWorker();
		startOperator(WRITABLE);
		Instances.send(worker, "orders", "secret poison", "next");
		eventually().until(() -> listener().at("/shared/failure").isString());
		assertThat(listener().at("/shared/partitions/0/failedSequence").asLong()).isOne();
		assertThat(listener().at("/shared/lagMillis").asLong()).isPositive();
		assertThat(listener().toString()).contains("DataIntegrityViolationException").doesNotContain("secret");

		assertAnswer(post("retry", ""), 200, "Restarted 1");
		eventually().until(() -> listener().at("/shared/failure").isString());
		assertAnswer(post("skip", ", \"sequence\": 2"), 400, "has not stopped at sequence 2");
		assertAnswer(post("skip", ", \"sequence\": 1"), 200, "Skipped");
		eventually().until(() -> effects() == 1);

		assertAnswer(post("pause", ""), 200, "Paused");
		eventually().until(() -> !listener().at("/shared/partitions/0/owner").isString());
		Instances.send(worker, "orders", "moved past");
		assertAnswer(post("move", ", \"to\": \"now\""), 200, "Moved");
		Instances.send(worker, "orders", "last");
		assertAnswer(post("resume", ""), 200, "Resumed");

		eventually().until(() -> effects() == 2);
		assertThat(this.bus.database().queryStrings("SELECT text FROM effect")).containsExactly("next", "last");
		assertThat(output).contains("told to retry", "told to skip sequence 1", "was paused", "was moved",
				"was resumed");

		assertAnswer(post("halt", ""), 400, "must be pause, resume");
		assertAnswer(post("skip", ""), 400, "needs a 'sequence'");
		assertAnswer(post("pause", ", \"sequence\": 1"), 400, "takes no 'sequence'");
		assertAnswer(post("move", ", \"to\": \"yesterday\""), 400, "'to' must be earliest");
		assertAnswer(post("discard", ", \"sequence\": 1"), 400, "no dead letter with sequence 1");
		worker.bean(DurableListeners.class).delete("projector");
		assertAnswer(post("pause", ""), 400, "no durable listener 'projector'");
	}

	@ParameterizedTest
	@CsvSource({ "unrelated=true, 405", "management.endpoints.access.default=unrestricted, 403",
			"management.endpoint.fastbus.enabled=true, 403" })
	void writesAreOffUntilTheEndpointsOwnPropertyAllowsThem(String property, int status) {
		startWorker();
		startOperator(property);

		assertThat(post("pause", "").join().statusCode()).isEqualTo(status);
		assertThat(listener().at("/shared/paused").asBoolean()).isFalse();
	}

	private TestInstance startWorker(String... properties) {
		return this.bus.start((builder) -> builder.withClasses(Projector.class)
			.with("fastbus.durable.lease=3s", "fastbus.durable.max-attempts=2", "fastbus.durable.initial-backoff=1ms")
			.with(properties));
	}

	private void startOperator(String property) {
		this.operator = this.bus.closing(WebInstance.start(this.bus.database(), List.of(Actuator.class),
				"management.endpoints.web.exposure.include=fastbus", property));
	}

	private JsonNode listener() {
		String body = this.client.sendAsync(request().build(), BodyHandlers.ofString()).join().body();
		return JsonMapper.shared().readTree(body).at("/durableListeners/0");
	}

	private CompletableFuture<HttpResponse<String>> post(String operation, String more) {
		String body = "{\"operation\": \"" + operation + "\", \"listener\": \"projector\"" + more + "}";
		return this.client.sendAsync(
				request().header("Content-Type", "application/json").POST(BodyPublishers.ofString(body)).build(),
				BodyHandlers.ofString());
	}

	private HttpRequest.Builder request() {
		return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + this.operator.port() + "/actuator/fastbus"));
	}

	private static void assertAnswer(CompletableFuture<HttpResponse<String>> answer, int status, String text) {
		assertThat(answer.join().body()).contains(text);
		assertThat(answer.join().statusCode()).isEqualTo(status);
	}

	private long effects() {
		return this.bus.database().queryLong("SELECT count(*) FROM effect");
	}

	@ImportAutoConfiguration({ EndpointAutoConfiguration.class, JacksonEndpointAutoConfiguration.class,
			WebEndpointAutoConfiguration.class, ManagementContextAutoConfiguration.class })
	static class Actuator {

	}

	record Projector(JdbcTemplate jdbc) {

		@BroadcastListener(value = "orders", durable = "projector", batchSize = 500)
		void project(List<String> texts) {
			this.jdbc.update("INSERT INTO effect SELECT unnest(?)", (Object) texts.toArray(String[]::new));
		}

	}

}
