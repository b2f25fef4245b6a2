package dev.fastbus.sample;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.DurableListeners;
import dev.fastbus.StartPosition;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

import static dev.fastbus.sample.Sample.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.mock;

class DashboardTests {

	private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();

	private static final Path RULES = ROOT.resolve("dashboards/alerts.yml");

	@Test
	void ruleTestsPass() throws Exception {
		Prometheus.assumeInstalled("promtool");

		Process promtool = new ProcessBuilder("promtool", "test", "rules", "dashboards/alerts.test.yml")
			.directory(ROOT.toFile())
			.redirectErrorStream(true)
			.start();

		String output = new String(promtool.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
		assertThat(promtool.waitFor()).as(output).isZero();
	}

	@Test
	void everyAlertHasARuleTestAndARunbookEntry() throws IOException {
		assertThat(find("alert: (\\w+)", "dashboards/alerts.yml")).isNotEmpty()
			.isEqualTo(find("name: (Fastbus\\w+) fires", "dashboards/alerts.test.yml"))
			.isEqualTo(find("## (Fastbus\\w+)", "docs/runbook.md"));
	}

	@Test
	void everyQueryHasDataUnderFaults(@TempDir Path directory) throws IOException {
		Prometheus.assumeInstalled("prometheus");
		int port = Prometheus.freePort();
		// Prometheus takes seconds to begin, so it starts first. Tests run with a tracer,
		// whose exemplars it cannot parse before version 2.43.
		try (Prometheus prometheus = new Prometheus(directory, port, RULES);
				Sample sample = new Sample(port, "--fastbus.write-timeout=1s", "--fastbus.retention.trim-interval=1s",
						"--management.tracing.exemplars.include=none", "--sample.second-instance=false")) {
			sample.bean(DurableListeners.class)
				.subscribe("mailer", "mail", StartPosition.now(), mock(BroadcastHandler.class));
			sample.post("/api/load?rate=100&seconds=120", "");
			prometheus.awaitScrape();
			sample.post("/api/faults/silence?seconds=120", "");
			await().until(() -> sample.stat("report-and-discard", "indoubt") > 0);
			sample.post("/api/faults/outage?seconds=120", "");
			await().until(() -> !prometheus.query("fastbus_health{part='writer'} == 0").isEmpty());
			await().until(() -> sample.stat("report-and-discard", "discarded") > 0);
			sample.delete("/api/faults");

			for (String alert : List.of("MessagesDiscarded", "MessagesInDoubt", "ReceiverGaps")) {
				await().alias(alert)
					.until(() -> !prometheus.query("ALERTS{alertname='Fastbus" + alert + "',alertstate='firing'}")
						.isEmpty());
			}
			await().untilAsserted(() -> assertThat(panelQueries()).hasSizeGreaterThan(20)
				.allSatisfy((query) -> assertThat(prometheus.query(query)).as(query).isNotEmpty()));
			// Rule tests make up their series, so they would miss a renamed meter or tag.
			assertThat(find("(fastbus_\\w+(?:\\{.*?})?)", "dashboards/alerts.test.yml")).isNotEmpty()
				.map((series) -> series.replace("\"shop\"", "\"sample\"").replace(", instance=\"a\"", ""))
				.map((series) -> series.replace("=\"pid 7 (psql)\"", "=~\".+\""))
				.allSatisfy((series) -> assertThat(prometheus.query(series)).as(series).isNotEmpty());
			assertThat(find("\\| `(fastbus\\.[a-z.]+)`", "docs/operations.md")).as("documented meters")
				.containsAll(meterNames(sample));
		}
	}

	private static List<String> meterNames(Sample sample) {
		return sample.bean(MeterRegistry.class)
			.getMeters()
			.stream()
			.map(Meter::getId)
			.map(Meter.Id::getName)
			.filter((name) -> name.startsWith("fastbus."))
			.distinct()
			.toList();
	}

	/** Returns the panels' queries, with the variables that Grafana would fill in. */
	private static List<String> panelQueries() {
		return JsonMapper.shared()
			.readTree(ROOT.resolve("dashboards/grafana.json"))
			.findValuesAsString("expr")
			.stream()
			.map((query) -> query.replace("$job", "sample")
				.replace("$instance", ".*")
				.replace("$bus", "default")
				.replace("$__rate_interval", "1m")
				.replace("$__range", "1h"))
			.toList();
	}

	private static List<String> find(String regex, String file) throws IOException {
		return Pattern.compile(regex)
			.matcher(Files.readString(ROOT.resolve(file)))
			.results()
			.map((match) -> match.group(1))
			.toList();
	}

}
