package dev.fastbus.web;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.ReceiveObserver;
import dev.fastbus.web.sse.EventStreams;
import dev.fastbus.web.sse.FluxBroadcastStreams;
import dev.fastbus.web.sse.SseSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Subscription;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

import org.springframework.http.codec.ServerSentEvent;
import org.springframework.mock.http.server.reactive.MockServerHttpRequest;
import org.springframework.mock.web.server.MockServerWebExchange;
import org.springframework.web.server.ServerWebExchange;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

/**
 * Subscribes to the {@code Flux} itself, with no server and no regular heartbeats.
 */
class ReactiveBroadcastStreamsTests {

	private final TestInstance app = TestInstance.builder().with("fastbus.store=memory").start();

	private final EventStreams all = new EventStreams(this.app.receiver(), this.app.bus().store().log(),
			this.app.bus().codec(), ReceiveObserver.NONE,
			new SseSettings(10, 1024, Duration.ofHours(1), Duration.ofHours(1), Duration.ofSeconds(1)));

	private final ReactiveBroadcastStreams streams = new FluxBroadcastStreams(this.all);

	private final ServerWebExchange exchange = MockServerWebExchange.from(MockServerHttpRequest.get("/"));

	@AfterEach
	void stop() {
		this.all.stop();
		this.app.close();
	}

	@Test
	void subscriberGetsWhatItAsksForAndTheRestWaitsInTheLog() {
		Reader reader = read(this.streams.withMapper((message) -> message.as(Integer.class)).open("a", this.exchange),
				3);
		eventually().until(() -> subscriptions() == 1);

		WebInstance.sendNumbers(this.app.broadcaster(), "a", 1, 1000);

		eventually().until(() -> subscriptions() == 0 && reader.events.size() >= 3);
		assertThat(reader.data()).containsExactly("1", "2");
		reader.requestUnbounded();
		eventually().untilAsserted(() -> assertThat(reader.data()).isEqualTo(WebInstance.numbers(1, 1000)));
		reader.cancel();
		eventually().until(() -> subscriptions() == 0);
	}

	@Test
	void idPassesWhatIsFilteredOutWithoutWaitingForTheHeartbeatInterval() {
		Reader reader = read(this.streams.withFilter((message) -> false).open("a", this.exchange), Long.MAX_VALUE);

		WebInstance.sendNumbers(this.app.broadcaster(), "a", 1, 1000);
		String last = send("last");

		eventually().untilAsserted(() -> assertThat(reader.events).map(ServerSentEvent::id).endsWith(last));
		assertThat(reader.events).map(ServerSentEvent::event).containsOnly("heartbeat").hasSizeLessThan(100);
	}

	@Test
	void messageMustPassEveryFilter() {
		Reader reader = read(this.streams.withFilter((message) -> message.sequence() % 2 == 0)
			.withFilter((message) -> message.sequence() % 3 == 0)
			.withMapper(ReceivedMessage::sequence)
			.open("a", this.exchange), Long.MAX_VALUE);

		WebInstance.sendNumbers(this.app.broadcaster(), "a", 1, 12);

		eventually().untilAsserted(() -> assertThat(reader.data()).containsExactly("6", "12"));
	}

	@Test
	void mappersNullIsSentAndItsPublisherIsAGap() {
		Reader reader = read(this.streams.withMapper((message) -> message.text().isEmpty() ? null : Mono.just(1))
			.open("a", this.exchange), Long.MAX_VALUE);

		send("");
		send("later");

		eventually()
			.untilAsserted(() -> assertThat(reader.data()).containsExactly("null", "{\"reason\":\"MAPPER_FAILED\"}"));
	}

	@Test
	void snapshotRunsInTheSubscribersContext() {
		Flux<ServerSentEvent<String>> events = this.streams
			.open("a", this.exchange, () -> Mono.deferContextual((context) -> Mono.just(context.get("user"))))
			.contextWrite(Context.of("user", "ann"));

		assertThat(events.mapNotNull(ServerSentEvent::data).blockFirst(TIMEOUT)).isEqualTo("\"ann\"");
	}

	@Test
	void misuseIsRefusedByName() {
		assertThatIllegalArgumentException().isThrownBy(() -> this.streams.withFilter(null))
			.withMessageContaining("filter");
		assertThatIllegalStateException()
			.isThrownBy(() -> this.streams.withMapper(ReceivedMessage::text).withMapper(ReceivedMessage::headers))
			.withMessageContaining("a mapper already");
		assertThatIllegalStateException()
			.isThrownBy(() -> this.streams.open("a", this.exchange).take(1).repeat(1).blockLast(TIMEOUT))
			.withMessageContaining("subscribed to once");
	}

	private static Reader read(Flux<ServerSentEvent<String>> events, long demand) {
		Reader reader = events.subscribeWith(new Reader(demand));
		eventually().until(() -> !reader.events.isEmpty());
		return reader;
	}

	private String send(String text) {
		return ((Outcome.Stored) this.app.broadcaster().withMode(DeliveryMode.SYNC).broadcast("a", text).await(TIMEOUT))
			.position()
			.toString();
	}

	private int subscriptions() {
		return this.app.bus().subscriptions().status().subscriptions().size();
	}

	private static final class Reader extends BaseSubscriber<ServerSentEvent<String>> {

		private final List<ServerSentEvent<String>> events = new CopyOnWriteArrayList<>();

		private final long demand;

		Reader(long demand) {
			this.demand = demand;
		}

		@Override
		protected void hookOnSubscribe(Subscription subscription) {
			request(this.demand);
		}

		@Override
		protected void hookOnNext(ServerSentEvent<String> event) {
			this.events.add(event);
		}

		List<String> data() {
			return this.events.stream()
				.filter((event) -> !"heartbeat".equals(event.event()))
				.map(ServerSentEvent::data)
				.toList();
		}

	}

}
