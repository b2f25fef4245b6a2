package dev.fastbus.sample;

import java.io.IOException;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import dev.fastbus.Broadcaster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

import static dev.fastbus.sample.Sample.await;
import static dev.fastbus.sample.Sample.json;
import static org.assertj.core.api.Assertions.assertThat;

class SampleApplicationTests {

	private static Sample sample;

	private static JdbcTemplate jdbc;

	@BeforeAll
	static void start() {
		sample = new Sample("--fastbus.write-timeout=30s", "--fastbus.retry.timeout=60s",
				"--fastbus.cache.max-staleness=2s", "--fastbus.poll-interval=250ms", "--fastbus.durable.lease=2s");
		jdbc = new JdbcTemplate(new DriverManagerDataSource(sample.property("spring.datasource.url"),
				sample.property("spring.datasource.username"), sample.property("spring.datasource.password")));
	}

	@AfterAll
	static void stop() {
		sample.close();
	}

	@AfterEach
	void calmDown() {
		sample.delete("/api/load");
		sample.delete("/api/faults");
	}

	@ParameterizedTest
	@CsvSource({ "sync, application/x-www-form-urlencoded", "retry, multipart/form-data; boundary=x",
			"report-and-discard, application/json", "STORE_AND_FORWARD, text/plain" })
	void bodyIsStoredAsItCameInEveryMode(String mode, String type) {
		String body = "mode=nonsense&b=100%+é\n";

		HttpResponse<String> response = sample.post("/api/channels/raw?mode=" + mode, body, "Content-Type", type);

		assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
		assertThat(json(response).get("outcome").asString()).isEqualTo("stored");
		assertThat(jdbc.queryForObject("SELECT payload FROM fastbus_log.message WHERE sequence = ?", byte[].class,
				json(response).get("sequence").asLong()))
			.isEqualTo(body.getBytes(StandardCharsets.UTF_8));
	}

	@ParameterizedTest
	@CsvSource({ "/api/channels/a?mode=retyr, report-and-discard", "/api/channels/a%0Ab, control character",
			"/api/channels/a;b, %3B", "/api/load?rate=5001, 1 to 5000", "/api/load?seconds=0, 1 to 120",
			"/api/load?rate=many, rate", "/api/faults/outage?seconds=121, 1 to 120",
			"/api/faults/outage?instance=C, instance", "/api/shop/orders?customer=%20, blank",
			"/b/api/shop/orders?customer=a%00, one line" })
	void badInputIsExplained(String path, String cause) {
		HttpResponse<String> response = sample.post(path, "x");

		assertThat(response.statusCode()).isEqualTo(400);
		assertThat(json(response).get("detail").asString()).contains(cause);
	}

	@Test
	void channelMayHoldEncodedSeparators() {
		long sequence = json(sample.post("/api/channels/a%2Fb%5Cc%3Bd", "x")).get("sequence").asLong();

		assertThat(jdbc.queryForObject("SELECT channel FROM fastbus_log.message WHERE sequence = ?", String.class,
				sequence))
			.isEqualTo("a/b\\c;d");
	}

	@Test
	void oversizeBodyIsExplained() {
		HttpResponse<String> response = sample.post("/api/channels/a", "x".repeat(4 * 1024 * 1024 + 1));

		assertThat(response.statusCode()).isEqualTo(400);
		assertThat(response.body()).contains("fastbus.max-message-size");
	}

	@ParameterizedTest
	@ValueSource(strings = { "/api/channels/a", "/api/load", "/api/faults/outage", "/b/api/shop/price/raise" })
	void otherSitesCannotChangeAnything(String path) {
		assertThat(sample.post(path, "", "Origin", "http://localhost:1").statusCode()).isEqualTo(403);
		assertThat(sample.post(path, "", "Origin", "null").statusCode()).isEqualTo(403);
		assertThat(sample.post(path, "", "Sec-Fetch-Site", "cross-site").statusCode()).isEqualTo(403);
		assertThat(sample
			.post("/api/channels/a", "", "Origin", "http://127.0.0.1:" + sample.port(), "Sec-Fetch-Site", "same-origin")
			.statusCode()).isEqualTo(200);
	}

	@Test
	void foreignHostIsRefused() throws IOException {
		try (Socket socket = new Socket("127.0.0.1", sample.port())) {
			socket.getOutputStream()
				.write("GET /api/stats HTTP/1.1\r\nHost: other.test\r\nConnection: close\r\n\r\n"
					.getBytes(StandardCharsets.US_ASCII));

			assertThat(new String(socket.getInputStream().readAllBytes(), StandardCharsets.US_ASCII))
				.startsWith("HTTP/1.1 403");
		}
	}

	@Test
	void streamCarriesTheMessageAndTheRequestsTrace() throws Exception {
		String traceId = "4bf92f3577b34da6a3ce929d0e0e4736";
		try (Stream<String> lines = Sample.HTTP
			.send(sample.request("/api/channels/news.*/events").build(), HttpResponse.BodyHandlers.ofLines())
			.body()) {
			sample.post("/api/channels/news.today", "hello", "traceparent", "00-" + traceId + "-00f067aa0ba902b7-01");

			assertThat(lines.filter((line) -> line.contains("news.today")).findFirst().orElseThrow()).contains("hello",
					traceId);
		}
	}

	@Test
	void lostReplyStoresOneCopy() {
		long retries = sample.stat("retry", "retries");
		// What an earlier load left in a queue would use up the fault.
		assertThat(sample.bean(Broadcaster.class).flush(Duration.ofSeconds(30)).pending()).isZero();
		sample.post("/api/faults/lost-reply", "");

		assertThat(sample.post("/api/channels/once", "x").statusCode()).isEqualTo(200);

		assertThat(sample.stat("retry", "retries")).isGreaterThan(retries);
		assertThat(
				jdbc.queryForObject("SELECT count(*) FROM fastbus_log.message WHERE channel = 'once'", Integer.class))
			.isOne();
	}

	@Test
	void outageShowsInTheAnswerAndHealthButNotInLiveness() {
		// On an instance of its own, since an outage leaves dead connections behind.
		try (Sample broken = new Sample("--fastbus.write-timeout=1s", "--sample.second-instance=false")) {
			broken.post("/api/faults/outage?seconds=120", "");

			HttpResponse<String> response = broken.post("/api/channels/a?mode=sync", "x");

			assertThat(response.statusCode()).isEqualTo(503);
			assertThat(json(response).get("outcome").asString()).isIn("discarded", "in-doubt");
			assertThat(json(broken.get("/actuator/health")).at("/components/fastbus/status").asString())
				.isEqualTo("DOWN");
			assertThat(broken.get("/actuator/health/liveness").statusCode()).isEqualTo(200);
			JsonNode endpoint = json(broken.get("/actuator/fastbus"));
			assertThat(endpoint.at("/queues/sync/lastFailure/message").asString()).isNotEmpty();
		}
	}

	@Test
	void oneLoadRunsAtATimeAndEndsByItself() {
		assertThat(sample.post("/api/load?rate=100&seconds=120", "").statusCode()).isEqualTo(204);
		assertThat(sample.post("/api/load", "").statusCode()).isEqualTo(409);
		sample.delete("/api/load");
		assertThat(sample.post("/api/load?rate=100&seconds=1", "").statusCode()).isEqualTo(204);

		await().until(() -> json(sample.get("/api/stats")).get("loadMillisLeft").asLong() == 0);

		for (String mode : List.of("sync", "retry", "report-and-discard", "store-and-forward")) {
			await().until(() -> jdbc.queryForObject("SELECT count(*) > 0 FROM fastbus_log.message WHERE channel = ?",
					Boolean.class, "load." + mode));
		}
	}

	@Test
	void ownDatabaseHasNoSwitches(@TempDir Path spool) {
		try (Sample second = new Sample("--spring.datasource.url=" + sample.property("spring.datasource.url"),
				"--spring.datasource.username=" + sample.property("spring.datasource.username"),
				"--fastbus.spool.directory=" + spool, "--sample.second-instance=false")) {
			assertThat(second.post("/api/faults/outage", "").statusCode()).isEqualTo(404);
			assertThat(json(second.get("/api/stats")).get("fault").isNull()).isTrue();
			assertThat(second.post("/api/channels/a?mode=sync", "x").statusCode()).isEqualTo(200);
		}
	}

	@Test
	void instanceThatIsCutOffShowsNoOldPriceAndLeavesItsWorkToTheOther() {
		int first = price("/b");
		sample.post("/api/shop/price/raise", "");
		await().until(() -> price("/b") == first + 1);
		await().until(() -> shippers().containsAll(List.of("A", "B")));

		sample.post("/api/faults/outage?seconds=120&instance=B", "");
		sample.post("/api/shop/price/raise", "");

		assertThat(price("")).isEqualTo(first + 2);
		await().until(() -> sample.get("/b/api/shop/price").statusCode() == 503);
		assertThat(shippers()).containsOnly("A");
		sample.delete("/api/faults");
		await().until(() -> price("/b") == first + 2);
	}

	@Test
	void orderWithNoAddressWaitsAsADeadLetterUntilItIsMended() {
		long id = place("/api/shop/orders?customer=Eve");
		JsonNode letter = await().until(() -> json(sample.get("/api/shop/dead-letters")).path(0), JsonNode::isObject);
		assertThat(letter.get("error").asString()).contains("Order " + id + " has no address");

		sample.post("/api/shop/orders/" + id + "?address=here", "");
		sample.post("/api/shop/dead-letters/" + letter.get("sequence") + "/retry", "");

		assertThat(awaitShipped(id)).isIn("A", "B");
		assertThat(json(sample.get("/api/shop/dead-letters"))).isEmpty();
	}

	@Test
	void messageThatWasStillQueuedCanBeFollowedToItsOutcome() {
		sample.post("/api/faults/outage?seconds=120", "");
		HttpResponse<String> response = sample.post("/api/channels/late?wait=false", "x");
		String outcome = response.headers().firstValue("Location").orElseThrow();
		assertThat(json(sample.get(outcome)).get("outcome").asString()).isEqualTo("pending");

		sample.delete("/api/faults");

		await().until(() -> json(sample.get(outcome)).get("outcome").asString().equals("stored"));
	}

	private static int price(String instance) {
		return await().until(() -> json(sample.get(instance + "/api/shop/price")), (price) -> price.has("euros"))
			.get("euros")
			.asInt();
	}

	/** Places an order in each partition, and returns who shipped them. */
	private static List<String> shippers() {
		return Stream.of("Ada", "Cleo", "Dan", "Eva")
			.map((customer) -> awaitShipped(place("/api/shop/orders?address=here&customer=" + customer)))
			.toList();
	}

	private static long place(String path) {
		return await().until(() -> json(sample.post(path, "")), (order) -> order.has("id")).get("id").asLong();
	}

	private static String awaitShipped(long id) {
		Map<String, Object> order = await().until(() -> jdbc.queryForMap("SELECT * FROM sample_order WHERE id = ?", id),
				(row) -> row.get("shipped_by") != null);
		assertThat(order).containsEntry("shipments", 1);
		return (String) order.get("shipped_by");
	}

}
