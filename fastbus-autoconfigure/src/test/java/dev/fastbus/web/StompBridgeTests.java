package dev.fastbus.web;

import java.lang.reflect.Type;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

import org.springframework.context.annotation.Configuration;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.simp.SimpMessageType;
import org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.messaging.simp.stomp.StompFrameHandler;
import org.springframework.messaging.simp.stomp.StompHeaders;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import org.springframework.web.socket.messaging.WebSocketStompClient;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Sends on one instance, with Spring's STOMP client connected to another.
 */
class StompBridgeTests {

	private static TestDatabase database;

	private static FaultProxy proxy;

	private static TestInstance a;

	private static WebInstance b;

	private WebInstance connected;

	private StompSession session;

	@BeforeAll
	static void start() {
		database = PostgresServer.shared().createDatabase();
		proxy = FaultProxy.start(PostgresServer.shared().port());
		a = TestInstance.on(database, proxy.port()).with("fastbus.write-timeout=2s").start();
		b = WebInstance.start(database, List.of(Broker.class), "spring.main.lazy-initialization=true",
				"fastbus.stomp.routes[0].pattern=orders.*", "fastbus.stomp.routes[0].destination=/topic/orders",
				"fastbus.stomp.routes[1].pattern=chat.*", "fastbus.stomp.routes[1].destination=/topic/{channel}");
	}

	@AfterAll
	static void stop() {
		b.close();
		a.close();
		proxy.close();
		database.close();
	}

	@BeforeEach
	void connect() throws Exception {
		connect(b);
	}

	private void connect(WebInstance instance) throws Exception {
		this.connected = instance;
		this.session = new WebSocketStompClient(new StandardWebSocketClient())
			.connectAsync("ws://127.0.0.1:" + instance.port() + "/stomp", new StompSessionHandlerAdapter() {
			})
			.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
	}

	@AfterEach
	void disconnect() {
		this.session.disconnect();
	}

	@Test
	void thousandMessagesArriveInOrder() throws InterruptedException {
		Frames orders = subscribe("/topic/orders");

		WebInstance.sendNumbers(a.broadcaster(), "orders.eu", 1, 1000);

		for (String number : WebInstance.numbers(1, 1000)) {
			assertThat(orders.next().body().at("/text").asString()).isEqualTo(number);
		}
	}

	@Test
	void textForgesNeitherFramesNorDestinations() throws InterruptedException {
		String payload = "\0\nMESSAGE\ndestination:/topic/chat.a/admin\n\nforged\0";
		Frames admin = subscribe("/topic/chat.a/admin");
		Frames rooms = subscribe("/topic/chat.*");

		a.broadcaster().broadcast("chat.a/admin", payload);
		a.broadcaster().broadcast("chat.b", "next");

		Frame frame = rooms.next();
		assertThat(frame.destination()).isEqualTo("/topic/chat.a%2Fadmin");
		assertThat(frame.event()).isEqualTo("message");
		assertThat(frame.body().at("/channel").asString()).isEqualTo("chat.a/admin");
		assertThat(frame.body().at("/text").asString()).isEqualTo(payload);
		assertThat(rooms.next().destination()).isEqualTo("/topic/chat.b");
		assertThat(admin.queue).isEmpty();
	}

	@Test
	void gapReachesEverySubscriberOfTheRouteBeforeTheNextMessage() throws InterruptedException {
		Frames prices = subscribe("/topic/prices");
		Frames orders = subscribe("/topic/orders");
		Frames room = subscribe("/topic/chat.room");
		proxy.refuse();
		proxy.cutAll();
		try {
			// The first may meet a broken connection, and be in doubt; a gap reports
			// both.
			for (String channel : List.of("orders.eu", "chat.room")) {
				assertThat(a.broadcaster()
					.withMode(DeliveryMode.REPORT_AND_DISCARD)
					.broadcast(channel, "lost")
					.await(TIMEOUT)).isNotInstanceOf(Outcome.Stored.class);
			}
		}
		finally {
			proxy.restore();
		}

		for (Frames frames : List.of(orders, room)) {
			Frame gap = frames.next();
			assertThat(gap.event()).isEqualTo("gap");
			assertThat(gap.body().at("/reason").asString()).isEqualTo("DISCARDED_BY_SENDER");
		}
		a.broadcaster().broadcast("chat.room", "after");
		assertThat(room.next().body().at("/text").asString()).isEqualTo("after");
		assertThat(prices.queue).isEmpty();
	}

	@Test
	void bridgeWaitsForAStartUpInTheBackground() throws Exception {
		try (FaultProxy outage = FaultProxy.start(PostgresServer.shared().port())) {
			outage.refuse();
			try (WebInstance late = WebInstance.start(database, List.of(Broker.class),
					"spring.datasource.url=" + database.url(outage.port()), "fastbus.startup.mode=background",
					"fastbus.stomp.routes[0].pattern=news", "fastbus.stomp.routes[0].destination=/topic/news")) {
				disconnect();
				connect(late);
				Frames news = subscribe("/topic/news");

				outage.restore();
				late.broadcaster().broadcast("news", "first");

				assertThat(news.next().body().at("/text").asString()).isEqualTo("first");
				disconnect();
				connect(b);
			}
		}
	}

	// The simple broker sends no receipts, so this looks in its registry.
	private Frames subscribe(String destination) {
		Frames frames = new Frames();
		String id = UUID.randomUUID().toString();
		StompHeaders subscription = new StompHeaders();
		subscription.setId(id);
		subscription.setDestination(destination);
		this.session.subscribe(subscription, frames);
		SimpMessageHeaderAccessor probe = SimpMessageHeaderAccessor.create(SimpMessageType.MESSAGE);
		probe.setDestination(destination);
		SimpleBrokerMessageHandler broker = this.connected.context()
			.getBean("simpleBrokerMessageHandler", SimpleBrokerMessageHandler.class);
		await().atMost(TIMEOUT)
			.pollInterval(Duration.ofMillis(10))
			.until(() -> broker.getSubscriptionRegistry()
				.findSubscriptions(MessageBuilder.createMessage("", probe.getMessageHeaders()))
				.values()
				.stream()
				.anyMatch((ids) -> ids.contains(id)));
		return frames;
	}

	record Frame(String destination, String event, JsonNode body) {
	}

	static final class Frames implements StompFrameHandler {

		private final BlockingQueue<Frame> queue = new LinkedBlockingQueue<>();

		@Override
		public Type getPayloadType(StompHeaders headers) {
			return byte[].class;
		}

		@Override
		public void handleFrame(StompHeaders headers, Object payload) {
			this.queue.add(new Frame(headers.getDestination(), headers.getFirst("fastbus-event"),
					JsonMapper.shared().readTree((byte[]) payload)));
		}

		Frame next() throws InterruptedException {
			Frame frame = this.queue.poll(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
			assertThat(frame).as("the next frame").isNotNull();
			return frame;
		}

	}

	/** Asks for no ordering, and has thread pools wherever they could disturb it. */
	@Configuration(proxyBeanMethods = false)
	@EnableWebSocketMessageBroker
	static class Broker implements WebSocketMessageBrokerConfigurer {

		@Override
		public void registerStompEndpoints(StompEndpointRegistry registry) {
			registry.addEndpoint("/stomp");
		}

		@Override
		public void configureMessageBroker(MessageBrokerRegistry registry) {
			registry.enableSimpleBroker("/topic");
			registry.configureBrokerChannel().taskExecutor().corePoolSize(4);
		}

	}

}
