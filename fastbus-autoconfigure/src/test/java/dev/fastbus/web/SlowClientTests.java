package dev.fastbus.web;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

import dev.fastbus.postgres.TestLogs;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.web.SseClient.Event;
import dev.fastbus.web.WebInstance.Stack;
import jakarta.servlet.ServletException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.tomcat.servlet.TomcatServletWebServerFactory;
import org.springframework.boot.web.server.WebServerFactoryCustomizer;
import org.springframework.jdbc.core.JdbcTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class SlowClientTests {

	// Together, more than the kernel buffers for a socket.
	private static final int BULK = 200;

	private static final String LARGE = "x".repeat(100_000);

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final List<SseClient> clients = new ArrayList<>();

	@AfterEach
	void close() throws IOException {
		for (SseClient client : this.clients) {
			client.close();
		}
		this.database.close();
	}

	@Test
	@Tag("slow")
	void tenClientsThatNeverReadHoldUpNeitherTheOthersNorShutdown() throws IOException {
		List<SseClient> readers = new ArrayList<>();
		WebInstance web = WebInstance.start(this.database, "spring.datasource.hikari.maximum-pool-size=5",
				"server.tomcat.threads.max=10", "server.tomcat.connection-timeout=10m", "fastbus.sse.stall-timeout=10m",
				"spring.lifecycle.timeout-per-shutdown-phase=10m");
		try (web) {
			for (int i = 0; i < 10; i++) {
				connect(web, "/events/**", null);
			}
			for (int i = 0; i < 990; i++) {
				readers.add(connect(web, "/events/tick", null));
			}
			await().atMost(TIMEOUT).until(() -> web.subscriptions() == 1000);

			sendBulk(web);
			WebInstance.sendNumbers(web.broadcaster(), "tick", 1, 10);

			for (SseClient reader : readers) {
				for (String number : WebInstance.numbers(1, 10)) {
					assertThat(reader.nextButHeartbeats().text()).isEqualTo(number);
				}
			}
			await("the ten to stop buffering").atMost(TIMEOUT).until(() -> web.subscriptions() == 990);
			await("no thread to be writing").atMost(TIMEOUT).until(() -> threadsWriting() == 0);
			assertThat(web.context().getBean(JdbcTemplate.class).queryForObject("SELECT 1", Integer.class)).isOne();
		}
		// Had shutdown waited for any of the timeouts above, the test's own would have
		// come first.
		for (SseClient reader : readers) {
			assertThat(reader.untilEnd()).isEmpty();
		}
	}

	@Test
	@ExtendWith(OutputCaptureExtension.class)
	void stalledClientIsClosedAndResumesWithoutLoss(CapturedOutput output) throws IOException {
		try (WebInstance web = WebInstance.start(this.database, "fastbus.sse.stall-timeout=200ms",
				"logging.level.dev.fastbus.web.sse=debug")) {
			SseClient stalled = connect(web, "/events/bulk", null);
			String lastId = stalled.next().id();
			sendBulk(web);
			await().atMost(TIMEOUT).until(() -> output.getOut().contains("client took nothing"));

			List<Event> events = stalled.untilEnd();

			assertThat(events).hasSizeLessThan(BULK);
			// On a busy machine this test may stall again, and resumes as a browser
			// would.
			SseClient client = stalled;
			while (events.size() < BULK) {
				Event event = client.nextButHeartbeats();
				if (event != null) {
					events.add(event);
				}
				else {
					client = connect(web, "/events/bulk",
							events.isEmpty() ? lastId : events.get(events.size() - 1).id());
				}
			}
			assertThat(events).map(Event::sequence).isEqualTo(LongStream.rangeClosed(1, BULK).boxed().toList());
		}
	}

	@Test
	@ExtendWith(OutputCaptureExtension.class)
	void clientThatNeverReadsAgainQuietlyGivesUpItsPlace(CapturedOutput output) throws IOException {
		try (WebInstance web = WebInstance.start(this.database, "fastbus.sse.stall-timeout=200ms",
				"fastbus.sse.max-streams=1", "server.tomcat.connection-timeout=2s")) {
			connect(web, "/events/bulk", null);
			assertThat(connect(web, "/events/other", null).untilEnd()).isEmpty();

			sendBulk(web);

			await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(200)).until(() -> {
				SseClient client = connect(web, "/events/other", null);
				web.send("other", "x");
				return client.nextButHeartbeats() != null;
			});
		}
		assertThat(output.getAll()).as("signs of an error page").doesNotContain("HandlerExceptionResolver");
	}

	@ParameterizedTest
	@EnumSource
	void clientsThatKeepHangingUpLoseNothingAndEndNoOtherStream(Stack stack) throws Exception {
		ExecutorService pool = Executors.newFixedThreadPool(4);
		try (WebInstance web = WebInstance.start(stack, this.database, List.of(), "fastbus.sse.heartbeat-interval=1ms",
				"fastbus.sse.buffer-size=1B")) {
			String start = web.send("other", "x").toString();
			List<Future<List<String>>> results = IntStream.of(2, 3, 5, 7)
				.mapToObj((eventsPerStream) -> pool.submit(() -> readInPieces(web, start, eventsPerStream, 100)))
				.toList();

			WebInstance.numbers(1, 100).forEach((number) -> web.send("churn", number));

			for (Future<List<String>> result : results) {
				assertThat(result.get()).isEqualTo(WebInstance.numbers(1, 100));
			}
		}
		finally {
			pool.shutdownNow();
		}
	}

	// What is left of another client's failure when Tomcat has reused its response early.
	@Test
	void streamEndsWhenAWriteFailsAndTheContainerSaysNothing() throws IOException {
		try (WebInstance web = WebInstance.start(this.database, List.of(LastResponse.class))) {
			SseClient client = connect(web, "/events/tick", null);
			web.send("tick", "1");
			assertThat(client.nextButHeartbeats().text()).isEqualTo("1");

			web.context().getBean(LastResponse.class).response.setErrorException(new IOException("Broken pipe"));
			web.send("tick", "2");

			assertThat(client.untilEnd()).hasSizeLessThan(2);
		}
	}

	private static List<String> readInPieces(WebInstance web, String start, int piece, int total) throws IOException {
		List<String> texts = new ArrayList<>();
		String id = start;
		while (texts.size() < total) {
			try (SseClient client = new SseClient(web, "/events/churn", id)) {
				for (int i = 0; i < piece && texts.size() < total; i++) {
					Event event = client.nextButHeartbeats();
					assertThat(event).as("an event, rather than the end of the stream").isNotNull();
					texts.add(event.text());
					id = event.id();
				}
			}
		}
		return texts;
	}

	private SseClient connect(WebInstance web, String path, String lastEventId) throws IOException {
		SseClient client = new SseClient(web, path, lastEventId);
		this.clients.add(client);
		return client;
	}

	private static void sendBulk(WebInstance web) {
		for (int i = 0; i < BULK; i++) {
			web.broadcaster().broadcast("bulk", LARGE);
		}
		assertThat(web.broadcaster().flush(TIMEOUT).pending()).isZero();
	}

	private static long threadsWriting() {
		return Thread.getAllStackTraces()
			.values()
			.stream()
			.filter((stack) -> Arrays.stream(stack).anyMatch((frame) -> frame.getClassName().endsWith("OutputBuffer")))
			.count();
	}

	static class LastResponse extends ValveBase implements WebServerFactoryCustomizer<TomcatServletWebServerFactory> {

		volatile org.apache.coyote.Response response;

		LastResponse() {
			super(true);
		}

		@Override
		public void customize(TomcatServletWebServerFactory factory) {
			factory.addContextValves(this);
		}

		@Override
		public void invoke(Request request, Response response) throws IOException, ServletException {
			this.response = response.getCoyoteResponse();
			getNext().invoke(request, response);
		}

	}

}
