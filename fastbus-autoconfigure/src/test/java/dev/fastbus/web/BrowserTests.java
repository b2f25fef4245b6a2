package dev.fastbus.web;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

import dev.fastbus.Position;
import dev.fastbus.testbed.FaultProxy;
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
 * Runs a real {@code EventSource}. A proxy stands in for the load balancer, and the page
 * posts back what it has seen.
 */
class BrowserTests {

	private static final String HOSTILE = "a\r\n\nid: 1\revent: gap\ndata: x\n\n</script><img src=x onerror=alert(1)>";

	private static final String[] PROPERTIES = { "fastbus.sse.heartbeat-interval=100ms",
			"fastbus.sse.reconnect-delay=100ms" };

	@Test
	void eventSourceResumesOnAnotherInstance(@TempDir Path directory) throws Exception {
		assumeTrue(Chromium.find().isPresent(), "No chromium on the PATH, so the browser test is skipped");
		try (TestDatabase database = PostgresServer.shared().createDatabase();
				WebInstance a = WebInstance.start(database, List.of(Page.class), PROPERTIES);
				WebInstance b = WebInstance.start(database, List.of(Page.class), PROPERTIES);
				FaultProxy balancer = FaultProxy.start(a.port());
				Chromium browser = new Chromium(Chromium.find().get(), directory,
						"http://127.0.0.1:" + balancer.port() + "/")) {
			Page onA = a.context().getBean(Page.class);
			Page onB = b.context().getBean(Page.class);
			eventually(() -> !onA.id().isEmpty());
			WebInstance.sendNumbers(b.broadcaster(), "page", 1, 10);
			eventually(() -> onA.seen().size() >= 10);
			assertThat(onA.seen()).isEqualTo(WebInstance.numbers(1, 10));

			// Had heartbeats not moved the browser's id past this, it would now get a gap.
			Position unrelated = b.send("other", "x");
			eventually(() -> onA.id().equals(unrelated.toString()));
			WebInstance.expireAll(database);
			a.close();
			WebInstance.sendNumbers(b.broadcaster(), "page", 11, 20);
			b.send("page", HOSTILE);
			balancer.retarget(b.port());

			List<String> expected = new ArrayList<>(WebInstance.numbers(1, 20));
			expected.add(HOSTILE);
			eventually(() -> onB.seen().size() >= expected.size());
			assertThat(onB.seen()).isEqualTo(expected);

			balancer.refuse();
			balancer.cutAll();
			b.send("page", "expires unseen");
			WebInstance.expireAll(database);
			eventually(() -> b.subscriptions() == 0);
			b.send("page", "last");
			balancer.restore();

			expected.addAll(List.of("gap EXPIRED 1", "last"));
			eventually(() -> onB.seen().contains("last"));
			assertThat(onB.seen()).isEqualTo(expected);
		}
	}

	private static void eventually(Callable<Boolean> condition) {
		await().atMost(Duration.ofSeconds(90)).pollInterval(Duration.ofMillis(20)).until(condition);
	}

	@RestController
	static class Page {

		private volatile JsonNode report = JsonMapper.shared().createObjectNode();

		@GetMapping(path = "/", produces = "text/html")
		String page() {
			return """
					<!doctype html>
					<script>
					const report = { id: '', seen: [] };
					const source = new EventSource('/events/page');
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

		List<String> seen() {
			return this.report.path("seen").valueStream().map(JsonNode::asString).toList();
		}

	}

}
