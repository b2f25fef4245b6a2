package dev.fastbus.web;

import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.event.shop.Shop;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

import org.springframework.boot.jackson.autoconfigure.JacksonAutoConfiguration;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import org.springframework.messaging.Message;
import org.springframework.messaging.MessageChannel;
import org.springframework.messaging.MessageHeaders;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.handler.annotation.SendTo;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.simp.SimpMessageType;
import org.springframework.messaging.simp.SimpMessagingTemplate;
import org.springframework.messaging.simp.annotation.SendToUser;
import org.springframework.messaging.simp.config.ChannelRegistration;
import org.springframework.messaging.simp.config.MessageBrokerRegistry;
import org.springframework.messaging.simp.stomp.StompCommand;
import org.springframework.messaging.simp.stomp.StompHeaderAccessor;
import org.springframework.messaging.simp.stomp.StompHeaders;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.messaging.simp.user.SimpUserRegistry;
import org.springframework.messaging.support.ChannelInterceptor;
import org.springframework.messaging.support.MessageHeaderAccessor;
import org.springframework.stereotype.Controller;
import org.springframework.web.socket.WebSocketHttpHeaders;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.config.annotation.EnableWebSocketMessageBroker;
import org.springframework.web.socket.config.annotation.StompEndpointRegistry;
import org.springframework.web.socket.config.annotation.WebSocketMessageBrokerConfigurer;
import org.springframework.web.socket.messaging.WebSocketStompClient;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Two instances, each with Spring's STOMP client connected as the user ann, and one as
 * bob too.
 */
class SharedDestinationsTests {

	private static final String END = "/topic/shared/end";

	private static TestDatabase database;

	private static WebInstance a;

	private static WebInstance b;

	private static Client annOnA;

	private static Client annOnB;

	private static Client bobOnB;

	@BeforeAll
	static void start() throws Exception {
		database = PostgresServer.shared().createDatabase();
		List<Class<?>> classes = List.of(Broker.class, Chat.class, Shop.class, JacksonAutoConfiguration.class);
		String shared = "fastbus.stomp.shared-destinations=/topic/shared/**,/user/queue/mail,/queue/replies*";
		a = WebInstance.start(database, classes, shared, "fastbus.queue.max-size=1MB");
		b = WebInstance.start(database, classes, shared, "spring.main.lazy-initialization=true");
		annOnA = new Client(a, "ann");
		annOnB = new Client(b, "ann");
		bobOnB = new Client(b, "bob");
	}

	@AfterAll
	static void stop() {
		clients().forEach((client) -> client.session.disconnect());
		a.close();
		b.close();
		database.close();
	}

	@Test
	void topicReachesEverySessionOnceInOrderAndNoListener() {
		List<String> heard = new CopyOnWriteArrayList<>();
		List<String> numbers = WebInstance.numbers(1, 200);
		try (Subscription all = b.context()
			.getBean(Receiver.class)
			.subscribe("**", StartPosition.now(), new Channels(heard))) {
			numbers.forEach((number) -> template(a).convertAndSend("/topic/shared/n", number));

			assertThat(bodies()).containsExactly(numbers, numbers, numbers);
			a.send("last", "");
			await().atMost(TIMEOUT).untilAsserted(() -> assertThat(heard).containsExactly("last"));
		}
	}

	@Test
	void framesElsewhereAreThoseOfTheSender() {
		template(a).convertAndSend("/topic/shared/é", new byte[] { 0, '\n', -1 },
				Map.<String, Object>of("x:note", "a\nb é"));
		template(a).convertAndSend("/topic/shared/json", (Object) Map.of("id", 17));
		template(a).convertAndSend("/topic/shared/empty", new byte[0]);
		template(a).convertAndSendToUser("ann", "/queue/mail", "hello", Map.of("priority", 1));

		List<List<Frame>> frames = frames();
		assertThat(frames.get(1)).hasSize(4).isEqualTo(frames.get(0));
		assertThat(frames.get(1).get(0).headers()).containsEntry("x:note", "a\nb é");
		assertThat(frames.get(1).get(1).headers()).containsEntry("content-type", "application/json");
		assertThat(frames.get(1).get(3).headers()).containsEntry("destination", "/user/queue/mail");
	}

	@Test
	void userIsReachedWhereverTheirSessionsAre() {
		template(b).convertAndSendToUser("ann", "/queue/replies", "for ann");
		template(a).convertAndSendToUser("bob", "/queue/mail", "for bob");

		assertThat(bodies()).containsExactly(List.of("for ann"), List.of("for ann"), List.of("for bob"));
	}

	@Test
	void otherDestinationsStayOnTheirInstance() {
		template(a).convertAndSend("/topic/local", "topic");
		template(a).convertAndSendToUser("ann", "/queue/local", "user");

		assertThat(bodies()).containsExactly(List.of("topic", "user"), List.of(), List.of());
	}

	@Test
	void controllerAnswersEveryoneOrOnlyTheAskingSession() {
		annOnA.session.send("/app/say", "all".getBytes(StandardCharsets.UTF_8));
		await().atMost(TIMEOUT).until(() -> annOnB.frames.size() == 1);
		annOnA.session.send("/app/ask", "one".getBytes(StandardCharsets.UTF_8));
		await().atMost(TIMEOUT).until(() -> annOnA.frames.size() == 2);

		assertThat(bodies()).containsExactly(List.of("all", "one"), List.of("all"), List.of("all"));
	}

	@Test
	void namedSessionOfAnotherInstanceIsReachedAndNoOtherOfItsUser() {
		String bob = b.context().getBean(SimpUserRegistry.class).getUser("bob").getSessions().iterator().next().getId();

		template(a).convertAndSendToUser(bob, "/queue/mail", "by id", forSession(bob));
		template(a).convertAndSendToUser("bob", "/queue/mail", "by name", forSession(bob));
		template(a).convertAndSendToUser("bob", "/queue/mail", "closed", forSession("closed"));

		assertThat(bodies()).containsExactly(List.of(), List.of(), List.of("by id", "by name"));
	}

	@Test
	void whatAListenerOfABroadcastEventSendsArrivesOnce() {
		a.context().publishEvent(new Shop.Card("1234"));
		await().atMost(TIMEOUT).until(() -> !annOnB.frames.isEmpty());

		assertThat(bodies()).containsOnly(List.of("1234"));
	}

	@Test
	void lostMessageIsPublishedAsAGapOnEachInstance() {
		template(a).convertAndSend("/queue/replies-too-large", new byte[2_000_000]);

		await().atMost(TIMEOUT)
			.untilAsserted(() -> assertThat(List.of(a, b))
				.allSatisfy((instance) -> assertThat(instance.context().getBean(Shop.class).heard)
					.containsOnlyOnce("gap DISCARDED_BY_SENDER")));
	}

	private static MessageHeaders forSession(String id) {
		SimpMessageHeaderAccessor headers = SimpMessageHeaderAccessor.create(SimpMessageType.MESSAGE);
		headers.setSessionId(id);
		headers.setLeaveMutable(true);
		return headers.getMessageHeaders();
	}

	private static SimpMessagingTemplate template(WebInstance instance) {
		return instance.context().getBean(SimpMessagingTemplate.class);
	}

	private static List<Client> clients() {
		return List.of(annOnA, annOnB, bobOnB);
	}

	private static List<List<String>> bodies() {
		return frames().stream().map((frames) -> frames.stream().map(Frame::body).toList()).toList();
	}

	// Takes what each client got. An echo would be ahead of the last end mark.
	private static List<List<Frame>> frames() {
		for (WebInstance instance : List.of(a, b, a)) {
			template(instance).convertAndSend(END, "end");
			await().atMost(TIMEOUT)
				.pollInterval(Duration.ofMillis(5))
				.until(() -> clients().stream().allMatch((client) -> client.ends.get() > 0));
			clients().forEach((client) -> client.ends.decrementAndGet());
		}
		List<List<Frame>> frames = clients().stream().map((client) -> List.copyOf(client.frames)).toList();
		clients().forEach((client) -> client.frames.clear());
		return frames;
	}

	record Frame(Map<String, String> headers, String body) {
	}

	record Channels(List<String> heard) implements BroadcastHandler {

		@Override
		public void onMessage(ReceivedMessage message) {
			this.heard.add(message.channel());
		}

		@Override
		public void onGap(Gap gap) {
			this.heard.add(gap.toString());
		}

	}

	static final class Client extends StompSessionHandlerAdapter {

		final List<Frame> frames = new CopyOnWriteArrayList<>();

		final AtomicInteger ends = new AtomicInteger();

		final StompSession session;

		Client(WebInstance instance, String user) throws Exception {
			StompHeaders login = new StompHeaders();
			login.setLogin(user);
			this.session = new WebSocketStompClient(new StandardWebSocketClient())
				.connectAsync("ws://127.0.0.1:" + instance.port() + "/stomp", new WebSocketHttpHeaders(), login, this)
				.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
			List.of("/topic/**", "/user/queue/mail", "/user/queue/replies", "/user/queue/local")
				.forEach((destination) -> this.session.subscribe(destination, this));
			// Frames are handled in order, so the answer proves the subscriptions.
			this.session.send("/app/ask", new byte[] { 1 });
			await().atMost(TIMEOUT).until(() -> !this.frames.isEmpty());
			this.frames.clear();
		}

		@Override
		public Type getPayloadType(StompHeaders headers) {
			return byte[].class;
		}

		@Override
		public void handleFrame(StompHeaders headers, Object payload) {
			if (END.equals(headers.getDestination())) {
				this.ends.incrementAndGet();
				return;
			}
			Map<String, String> seen = new HashMap<>(headers.toSingleValueMap());
			seen.remove("message-id");
			this.frames.add(new Frame(seen,
					(payload != null) ? new String((byte[]) payload, StandardCharsets.ISO_8859_1) : ""));
		}

	}

	@Controller
	static class Chat {

		private final SimpMessagingTemplate template;

		Chat(SimpMessagingTemplate template) {
			this.template = template;
		}

		@MessageMapping("/say")
		@SendTo("/topic/shared/chat")
		byte[] say(byte[] text) {
			return text;
		}

		@MessageMapping("/ask")
		@SendToUser(destinations = "/queue/replies", broadcast = false)
		byte[] ask(byte[] text) {
			return text;
		}

		@EventListener
		void paid(Shop.Card card) {
			this.template.convertAndSend("/topic/shared/paid", card.last4());
		}

	}

	@Configuration(proxyBeanMethods = false)
	@EnableWebSocketMessageBroker
	static class Broker implements WebSocketMessageBrokerConfigurer, ChannelInterceptor {

		@Override
		public void registerStompEndpoints(StompEndpointRegistry registry) {
			registry.setPreserveReceiveOrder(true).addEndpoint("/stomp");
		}

		@Override
		public void configureMessageBroker(MessageBrokerRegistry registry) {
			registry.setApplicationDestinationPrefixes("/app")
				.setPreservePublishOrder(true)
				.enableSimpleBroker("/topic", "/queue");
		}

		@Override
		public void configureClientInboundChannel(ChannelRegistration registration) {
			registration.interceptors(this);
		}

		@Override
		public Message<?> preSend(Message<?> message, MessageChannel channel) {
			StompHeaderAccessor headers = MessageHeaderAccessor.getAccessor(message, StompHeaderAccessor.class);
			if (headers.getCommand() == StompCommand.CONNECT) {
				String login = headers.getLogin();
				headers.setUser(() -> login);
			}
			return message;
		}

	}

}
