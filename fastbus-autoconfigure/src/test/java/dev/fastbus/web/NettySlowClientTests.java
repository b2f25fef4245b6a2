package dev.fastbus.web;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

import dev.fastbus.web.SseClient.Event;
import dev.fastbus.web.WebInstance.ReactiveStreams;
import dev.fastbus.web.WebInstance.Stack;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

class NettySlowClientTests {

	// Far more than the kernel buffers for a socket, and fewer events than Reactor Netty
	// asks for ahead.
	private static final int BULK = 30;

	private static final String LARGE = "x".repeat(1_000_000);

	@Test
	void clientThatNeverReadsHoldsLittleMemoryAndDelaysNeitherOthersNorShutdown() throws IOException {
		WebInstance web = WebInstance.inMemory(Stack.REACTIVE, "fastbus.sse.stall-timeout=10m",
				"spring.lifecycle.timeout-per-shutdown-phase=10m");
		try (SseClient stalled = new SseClient(web, "/counted/bulk");
				SseClient endedByTheApplication = new SseClient(web, "/limited/bulk");
				SseClient reader = new SseClient(web, "/events/bulk")) {
			try (web) {
				eventually().until(() -> web.subscriptions() == 3);
				for (int i = 0; i < BULK; i++) {
					String id = web.send("bulk", LARGE).toString();
					assertThat(reader.nextButHeartbeats().id()).isEqualTo(id);
				}

				eventually().until(() -> web.subscriptions() == 1);
				assertThat(web.context().getBean(ReactiveStreams.class).emitted).hasValueLessThan(BULK / 2);
				web.context().getBean(ReactiveStreams.class).limit.complete(null);
			}
			// Had shutdown waited for a timeout above, the test's own would have come
			// first.
			assertThat(reader.untilEnd()).isEmpty();
			assertThat(stalled.untilEnd()).hasSizeLessThan(BULK);
			assertThat(endedByTheApplication.untilEnd()).hasSizeLessThan(BULK);
		}
	}

	@Test
	void stalledClientLosesItsSocketAndItsPlaceAndResumesWithoutLoss() throws IOException {
		try (WebInstance web = WebInstance.inMemory(Stack.REACTIVE, "fastbus.sse.stall-timeout=200ms",
				"fastbus.sse.max-streams=1")) {
			List<Event> events = new ArrayList<>();
			String id;
			try (SseClient stalled = new SseClient(web, "/events/bulk")) {
				id = stalled.next().id();
				for (int i = 0; i < BULK; i++) {
					web.broadcaster().broadcast("bulk", LARGE).await(TIMEOUT);
				}
				eventually().until(() -> isAdmitted(web));

				events.addAll(stalled.untilEnd());
			}
			assertThat(events).hasSizeLessThan(BULK);
			// On a busy machine this test may stall again, and resumes as a browser
			// would.
			while (events.size() < BULK) {
				try (SseClient client = new SseClient(web, "/events/bulk",
						events.isEmpty() ? id : events.get(events.size() - 1).id())) {
					Event event;
					while (events.size() < BULK && (event = client.nextButHeartbeats()) != null) {
						events.add(event);
					}
				}
			}
			assertThat(events).map(Event::sequence).isEqualTo(LongStream.rangeClosed(1, BULK).boxed().toList());
		}
	}

	private static boolean isAdmitted(WebInstance web) throws IOException {
		try (SseClient client = new SseClient(web, "/state/other")) {
			return client.next() != null;
		}
	}

}
