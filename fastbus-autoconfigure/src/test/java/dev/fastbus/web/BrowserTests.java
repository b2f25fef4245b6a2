package dev.fastbus.web;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;

import dev.fastbus.Position;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * Runs a real {@code EventSource}. One instance takes over the port of another, and the
 * page posts back what it has seen.
 */
class BrowserTests {

	private static final String HOSTILE = "a\r\n\nid: 1\revent: gap\ndata: x\n\n</script><img src=x onerror=alert(1)>";

	@Test
	void eventSourceResumesOnAnotherInstance(@TempDir Path directory) throws Exception {
		assumeTrue(Chromium.find().isPresent(), "No chromium on the PATH, so the browser test is skipped");
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				TestInstance sender = TestInstance.on(database).start();
				WebInstance a = start(database, 0);
				Chromium browser = new Chromium(Chromium.find().get(), directory, "http://127.0.0.1:" + a.port())) {
			Page onA = a.context().getBean(Page.class);
			eventually(() -> !onA.id().isEmpty());
			WebInstance.sendNumbers(sender.broadcaster(), "page", 1, 10);
			eventually(() -> onA.seen().size() >= 10);
			assertThat(onA.seen()).isEqualTo(WebInstance.numbers(1, 10));

			// Had heartbeats not moved the browser's id past this, it would get a gap
			// below.
			Position unrelated = a.send("other", "x");
			eventually(() -> onA.id().equals(unrelated.toString()));
			a.close();
			WebInstance.expireAll(database);
			WebInstance.sendNumbers(sender.broadcaster(), "page", 11, 20);

			try (WebInstance b = start(database, a.port())) {
				Page onB = b.context().getBean(Page.class);
				b.send("page", HOSTILE);
				eventually(() -> onB.seen().size() >= 21);
				assertThat(onB.seen()).hasSize(21).endsWith(HOSTILE);
				assertThat(onB.seen().subList(0, 20)).isEqualTo(WebInstance.numbers(1, 20));

				b.streams().stop();
				int ends = onB.ends();
				b.send("page", "expires unseen");
				WebInstance.expireAll(database);
				b.send("page", "last");
				eventually(() -> onB.ends() > ends + 2);
				b.streams().start();

				eventually(() -> onB.seen().contains("last"));
				assertThat(onB.seen()).endsWith(HOSTILE, "gap EXPIRED 1", "last");
			}
		}
	}

	private static WebInstance start(TestDatabase database, int port) {
		return WebInstance.start(database, List.of(Page.class), "server.port=" + port,
				"fastbus.sse.heartbeat-interval=100ms", "fastbus.sse.reconnect-delay=100ms");
	}

	private static void eventually(Callable<Boolean> condition) {
		await().atMost(Duration.ofSeconds(60)).pollInterval(Duration.ofMillis(20)).until(condition);
	}

	@RestController
	static class Page {

		private volatile JsonNode report = JsonMapper.shared().createObjectNode();

		@GetMapping(path = "/", produces = "text/html")
		String page() {
			return """
					<!doctype html>
					<script>
					const report = { id: '', ends: 0, seen: [] };
					const source = new EventSource('/events/page');
					source.onerror = () => report.ends++;
					source.onmessage = (event) => report.seen.push(JSON.parse(event.data).text);
					source.addEventListener('heartbeat', (event) => report.id = event.lastEventId);
					source.addEventListener('gap', (event) => {
					  const gap = JSON.parse(event.data);
					  report.seen.push(`gap ${gap.reason} ${gap.missed}`);
					});
					(function post() {
					  fetch('/report', { method: 'POST', body: JSON.stringify(report) })
					    .catch(() => {}).then(() => setTimeout(post, 50));
					})();
					</script>
					""";
		}

		@PostMapping("/report")
		void report(@RequestBody String json) {
			this.report = JsonMapper.shared().readTree(json);
		}

		String id() {
			return this.report.path("id").asString("");
		}

		int ends() {
			return this.report.path("ends").asInt(0);
		}

		List<String> seen() {
			return this.report.path("seen").valueStream().map(JsonNode::asString).toList();
		}

	}

}
