package dev.fastbus.web;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;

import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import dev.fastbus.web.SseClient.Event;
import dev.fastbus.web.WebInstance.Stack;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.util.RawValue;

import org.springframework.context.annotation.Bean;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

@ParameterizedClass
@EnumSource(Stack.class)
class EventStreamTests {

	private static final int MAX_STREAMS = 3;

	private static final String LARGE = "x".repeat(20_000);

	private static TestDatabase database;

	private static FaultProxy proxy;

	private static WebInstance web;

	@Parameter
	Stack stack;

	@BeforeParameterizedClassInvocation
	static void start(Stack stack) {
		database = PostgresServer.shared().createDatabase();
		proxy = FaultProxy.start(PostgresServer.shared().port());
		web = WebInstance.start(stack, database, List.of(Meters.class),
				"spring.datasource.url=" + database.url(proxy.port()), "spring.main.lazy-initialization=true",
				"fastbus.sse.heartbeat-interval=20ms", "fastbus.sse.stall-timeout=5m",
				"fastbus.sse.max-streams=" + MAX_STREAMS);
	}

	@AfterParameterizedClassInvocation
	static void stop() {
		web.close();
		proxy.close();
		database.close();
	}

	@AfterEach
	void clientsThatLeftHoldNoSubscription() {
		await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(10)).until(() -> web.subscriptions() == 0);
	}

	@Test
	void firstEventFixesThePosition() throws IOException {
		Position head = web.send("first", "before");

		try (SseClient client = new SseClient(web, "/events/first")) {
			web.send("first", "after");

			assertThat(client.header("Content-Type")).startsWith("text/event-stream");
			assertThat(client.header("Cache-Control")).isEqualTo("no-store, no-transform");
			assertThat(client.next()).isEqualTo(new Event("heartbeat", head.toString(), "{}"));
			assertThat(Integer.parseInt(client.retry())).isBetween(1000, 2000);
			assertThat(client.nextButHeartbeats().text()).isEqualTo("after");
		}
	}

	@Test
	void nothingInAMessageCanForgeAnEvent() throws IOException {
		String hostile = "a\r\n\nid: 1\revent: gap\ndata: <b>\u2028\0\uD83D\uDE00\n\n";
		String header = "\n\nevent: gap\n";
		byte[] binary = { '\n', '\n', (byte) 0xFF };

		try (SseClient client = new SseClient(web, "/events/text.*")) {
			Position at = web.send(OutgoingMessage.of("text.\"é", hostile).withHeader("h", header));
			web.send("text.binary", binary);

			Event event = client.nextButHeartbeats();
			assertThat(event.type()).isEqualTo("message");
			assertThat(event.id()).isEqualTo(at.toString());
			assertThat(event.text()).isEqualTo(hostile);
			assertThat(event.sequence()).isEqualTo(at.sequence());
			assertThat(event.json().at("/channel").asString()).isEqualTo("text.\"é");
			assertThat(event.json().at("/headers/h").asString()).isEqualTo(header);
			assertThat(Instant.parse(event.json().at("/timestamp").asString())).isAfter(Instant.EPOCH);
			Event bytes = client.nextButHeartbeats();
			assertThat(bytes.json().has("text")).isFalse();
			assertThat(Base64.getDecoder().decode(bytes.json().at("/base64").asString())).isEqualTo(binary);
		}
	}

	@Test
	void heartbeatsAdvancePastOtherChannels() throws IOException {
		try (SseClient client = new SseClient(web, "/events/quiet")) {
			Event expected = new Event("heartbeat", web.send("other", "x").toString(), "{}");

			await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(1)).until(client::next, expected::equals);
		}
	}

	@Test
	void resumesAfterTheHeaderOrElseTheParameter() throws IOException {
		Position one = web.send("resume", "1");
		Position two = web.send("resume", "2");
		web.send("resume", "3");

		try (SseClient byParameter = new SseClient(web, "/events/resume?lastEventId=" + one);
				SseClient byHeader = new SseClient(web, "/events/resume?lastEventId=" + one, two)) {
			assertThat(byParameter.nextButHeartbeats().text()).isEqualTo("2");
			assertThat(byHeader.nextButHeartbeats().text()).isEqualTo("3");
		}
	}

	@Test
	void badInputIsA400ThatSaysWhy() throws IOException {
		try (SseClient id = new SseClient(web, "/events/a", "17");
				SseClient pattern = new SseClient(web, "/events/**.a")) {
			assertThat(id.status()).isEqualTo(400);
			assertThat(id.line()).contains("Last-Event-ID", "Malformed position");
			assertThat(pattern.status()).isEqualTo(400);
			assertThat(pattern.header("Content-Type")).startsWith("text/plain");
			assertThat(pattern.line()).contains("** only as its last segment");
		}
	}

	@Test
	void expiredIdGivesAGapBeforeTheNextMessage() throws IOException {
		Position old = web.send("expiry", "1");
		Position floor = web.send("expiry", "2");
		WebInstance.expireAll(database);
		web.send("expiry", "3");

		try (SseClient client = new SseClient(web, "/events/expiry", old)) {
			assertThat(client.nextButHeartbeats())
				.isEqualTo(new Event("gap", floor.toString(), "{\"reason\":\"EXPIRED\",\"missed\":1}"));
			assertThat(client.nextButHeartbeats().text()).isEqualTo("3");
		}
	}

	@Test
	void idFromAnotherHistoryGivesOneGap() throws IOException {
		WebInstance.expireAll(database);
		web.send("reset", "retained");

		try (SseClient client = new SseClient(web, "/events/reset", Position.of(1_000_000_000, 7))) {
			assertThat(client.nextButHeartbeats().data()).isEqualTo("{\"reason\":\"LOG_RESET\"}");
			Event retained = client.nextButHeartbeats();
			assertThat(retained.text()).isEqualTo("retained");
			assertThat(client.next()).isEqualTo(new Event("heartbeat", retained.id(), "{}"));
		}
	}

	@Test
	void changeDuringTheSnapshotFollowsIt() throws IOException {
		Position head = web.send("race", "before");
		web.snapshotFrom(() -> {
			web.send("race", "during");
			return Map.of("count", 1);
		});

		try (SseClient client = new SseClient(web, "/state/race")) {
			assertThat(client.next()).isEqualTo(new Event("snapshot", head.toString(), "{\"count\":1}"));
			assertThat(client.nextButHeartbeats().text()).isEqualTo("during");
		}
	}

	@Test
	void snapshotWithLineBreaksStaysOneEvent() throws IOException {
		web.snapshotFrom(() -> new RawValue("[1,\r\n\n2]"));

		try (SseClient client = new SseClient(web, "/state/indented")) {
			assertThat(client.next().json()).hasToString("[1,2]");
		}
	}

	@Test
	void resumingNeedsNoSnapshot() throws IOException {
		Position seen = web.send("again", "1");
		web.send("again", "2");

		try (SseClient client = new SseClient(web, "/state/again", seen)) {
			assertThat(client.nextButHeartbeats().text()).isEqualTo("2");
		}
	}

	@Test
	void idPassesAGapOnlyWithItsSnapshot() throws IOException {
		Position old = web.send("state", "1");
		Position floor = web.send("state", "2");
		WebInstance.expireAll(database);
		web.send("state", "3");
		web.snapshotFrom(() -> {
			throw new IllegalStateException("no state for now");
		});

		try (SseClient first = new SseClient(web, "/state/state");
				SseClient resumed = new SseClient(web, "/state/state", old)) {
			assertThat(assertToldToTryAgain(first)).as("an id, which would forgo the snapshot").isNull();
			assertThat(resumed.untilEnd()).isEmpty();
		}
		web.snapshotFrom(() -> null);
		try (SseClient client = new SseClient(web, "/state/state", old)) {
			assertThat(client.nextButHeartbeats()).extracting(Event::type, Event::id).containsExactly("gap", null);
			assertThat(client.next()).isEqualTo(new Event("snapshot", floor.toString(), "null"));
			assertThat(client.nextButHeartbeats().text()).isEqualTo("3");
		}
	}

	@Test
	void outageAtConnectLeavesTheClientReconnectingToAGap() throws IOException {
		Position seen = web.send("outage", "1");
		proxy.refuse();
		proxy.cutAll();

		String id;
		try (SseClient first = new SseClient(web, "/events/outage");
				SseClient resumed = new SseClient(web, "/events/outage", seen)) {
			id = assertToldToTryAgain(first);
			assertThat(resumed.status()).isEqualTo(200);
			assertThat(resumed.untilEnd()).isEmpty();
		}
		finally {
			proxy.restore();
			await().atMost(TIMEOUT).ignoreExceptions().until(() -> web.send("outage", "2") != null);
		}
		assertThat(Position.parse(id)).as("an id that 0.1.0 accepts").isNotNull();
		try (SseClient again = new SseClient(web, "/events/outage", id)) {
			Event gap = again.next();
			assertThat(gap.type()).isEqualTo("gap");
			assertThat(gap.data()).isEqualTo("{\"reason\":\"NOT_CONNECTED\"}");
			assertThat(web.send("outage", "3").sequence()).isEqualTo(Position.parse(gap.id()).sequence() + 1);
			assertThat(again.nextButHeartbeats().text()).isEqualTo("3");
		}
	}

	@Test
	void streamsPastTheLimitAreToldToTryAgainUntilOneLeaves() throws IOException {
		try (SseClient one = admitted(); SseClient two = admitted()) {
			Position head = web.send("other", "x");
			try (SseClient three = admitted(); SseClient extra = new SseClient(web, "/events/limit")) {
				assertThat(assertToldToTryAgain(extra)).isEqualTo(head.toString());
			}
			admitted().close();
		}
	}

	@Test
	void stopEndsStreamsAndStartServesAgain() throws IOException {
		String id;
		try (SseClient open = admitted()) {
			web.streams().stop();

			assertThat(open.untilEnd()).isEmpty();
			try (SseClient late = new SseClient(web, "/events/limit")) {
				id = assertToldToTryAgain(late);
			}
		}
		finally {
			web.streams().start();
		}
		web.send("limit", "meanwhile");
		try (SseClient again = new SseClient(web, "/events/limit", id)) {
			assertThat(again.nextButHeartbeats().text()).isEqualTo("meanwhile");
		}
	}

	@Test
	void clientThatPausesInALongBacklogGetsAllOfItOnOneStream() throws IOException {
		Position start = web.send("backlog", "start");
		for (int i = 0; i < 1000; i++) {
			web.broadcaster().broadcast("backlog", LARGE);
		}
		web.broadcaster().flush(TIMEOUT);

		try (SseClient client = new SseClient(web, "/events/backlog", start)) {
			for (int i = 1; i <= 1000; i++) {
				assertThat(client.nextButHeartbeats().sequence()).isEqualTo(start.sequence() + i);
				if (i == 1) {
					await("the log to become the buffer").atMost(TIMEOUT).until(() -> web.subscriptions() == 0);
				}
			}
			web.send("backlog", "live");
			assertThat(client.nextButHeartbeats().text()).isEqualTo("live");
		}
	}

	@Test
	void eachUserGetsOnlyTheirOwnMessagesAsTheMapperMadeThem() throws IOException {
		try (SseClient ann = new SseClient(web, "/users/ann/events");
				SseClient bob = new SseClient(web, "/users/bob/events");
				SseClient all = new SseClient(web, "/events/mail")) {
			Position first = mail("ann", Map.of("n", 1));
			Position second = mail("bob", Map.of("n", 2));

			assertThat(ann.nextButHeartbeats()).isEqualTo(new Event("message", first.toString(), "{\"n\":1}"));
			assertThat(bob.nextButHeartbeats()).isEqualTo(new Event("message", second.toString(), "{\"n\":2}"));
			assertThat(all.nextButHeartbeats().text()).isEqualTo("{\"n\":1}");
		}
	}

	@Test
	void mappedTextCannotForgeAnEvent() throws IOException {
		String hostile = "é\r\n\nid: 1\revent: gap\ndata: x\n\n";

		try (SseClient ann = new SseClient(web, "/users/ann/events")) {
			Position at = mail("ann", JsonMapper.shared().writeValueAsString(hostile));

			Event event = ann.nextButHeartbeats();
			assertThat(event).extracting(Event::type, Event::id).containsExactly("message", at.toString());
			assertThat(event.json().asString()).isEqualTo(hostile);
		}
	}

	@Test
	void clientResumesWithNoGapAfterWhatWasFilteredOutHasExpired() throws IOException {
		String id;
		try (SseClient ann = new SseClient(web, "/users/ann/events")) {
			mail("bob", 1);
			id = mail("bob", 2).toString();
			await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(1)).until(() -> ann.next().id().equals(id));
		}
		WebInstance.expireAll(database);
		mail("ann", 3);

		try (SseClient ann = new SseClient(web, "/users/ann/events", id)) {
			assertThat(ann.nextButHeartbeats().data()).isEqualTo("3");
		}
	}

	@Test
	void filterOrMapperThatThrowsGivesItsOwnStreamAGapAndIsCounted() throws IOException {
		Counter failures = web.context().getBean(MeterRegistry.class).get("fastbus.receive.failures").counter();
		double before = failures.count();
		try (SseClient ann = new SseClient(web, "/users/ann/events");
				SseClient all = new SseClient(web, "/events/mail")) {
			Position unaddressed = web.send("mail", "1");
			Position unreadable = mail("ann", "no JSON");
			mail("ann", 3);

			assertThat(ann.nextButHeartbeats())
				.isEqualTo(new Event("gap", unaddressed.toString(), "{\"reason\":\"FILTER_FAILED\"}"));
			assertThat(ann.nextButHeartbeats())
				.isEqualTo(new Event("gap", unreadable.toString(), "{\"reason\":\"MAPPER_FAILED\"}"));
			assertThat(ann.nextButHeartbeats().data()).isEqualTo("3");
			for (String text : List.of("1", "no JSON", "3")) {
				assertThat(all.nextButHeartbeats().text()).isEqualTo(text);
			}
		}
		assertThat(failures.count() - before).isEqualTo(2);
	}

	@Test
	void snapshotFollowsTheGapOfAFilterThatThrows() throws IOException {
		try (SseClient ann = new SseClient(web, "/users/ann/state")) {
			assertThat(ann.next().type()).isEqualTo("snapshot");
			Position unaddressed = web.send("mail", "1");

			assertThat(ann.nextButHeartbeats()).isEqualTo(new Event("gap", null, "{\"reason\":\"FILTER_FAILED\"}"));
			assertThat(ann.next()).isEqualTo(new Event("snapshot", unaddressed.toString(), "\"ann\""));
		}
	}

	private static Position mail(String to, Object payload) {
		return web.send(OutgoingMessage.of("mail", payload).withHeader("to", to));
	}

	private static SseClient admitted() {
		return await().atMost(TIMEOUT).pollInterval(Duration.ofMillis(10)).until(() -> {
			SseClient client = new SseClient(web, "/events/limit");
			// One that is sent away gets a single heartbeat.
			if (client.next() == null || client.next() == null) {
				client.close();
				return null;
			}
			return client;
		}, (client) -> client != null);
	}

	// Returns the id that the client comes back with, if any.
	private static String assertToldToTryAgain(SseClient client) throws IOException {
		assertThat(client.status()).isEqualTo(200);
		assertThat(client.header("Content-Type")).startsWith("text/event-stream");
		Event event = client.next();
		assertThat(client.next()).isNull();
		assertThat(client.retry()).isNotNull();
		return (event != null) ? event.id() : null;
	}

	static class Meters {

		@Bean
		MeterRegistry meterRegistry() {
			return new SimpleMeterRegistry();
		}

	}

}
