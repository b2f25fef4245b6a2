package dev.fastbus.docs;

import java.lang.reflect.Type;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

import dev.fastbus.Cluster;
import dev.fastbus.receive.Instances;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.io.DefaultResourceLoader;
import org.springframework.messaging.Message;
import org.springframework.messaging.simp.SimpMessageHeaderAccessor;
import org.springframework.messaging.simp.SimpMessageType;
import org.springframework.messaging.simp.broker.SimpleBrokerMessageHandler;
import org.springframework.messaging.simp.stomp.StompFrameHandler;
import org.springframework.messaging.simp.stomp.StompHeaders;
import org.springframework.messaging.simp.stomp.StompSession;
import org.springframework.messaging.simp.stomp.StompSessionHandlerAdapter;
import org.springframework.messaging.support.MessageBuilder;
import org.springframework.web.client.RestClient;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.messaging.WebSocketStompClient;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * Runs the application of the guide, compiled from the page and with its properties, as
 * three instances.
 */
class ThreeInstancesTests {

	private static final Path GUIDE = Path.of("../docs/instances.md");

	// On this module's class path, but not on that of the guide's application.
	private static final List<String> UNUSED = List.of("jpa", "hibernate", "kafka", "flyway", "webflux", "netty",
			"actuate", "tracing");

	@RegisterExtension
	private final Instances resources = new Instances();

	@Test
	void bidOnAnyInstanceReachesEveryCacheListenerAndBrowserOnce(@TempDir Path classes) throws Exception {
		TestDatabase database = this.resources.database();
		database.execute("CREATE TABLE lot (id bigint, price int); INSERT INTO lot VALUES (1, 10)");
		assertThat(this.resources.closing(new ExampleCompiler(classes)).errors(MarkdownPage.read(GUIDE))).isEmpty();
		ClassLoader loader = this.resources
			.closing(new URLClassLoader(new URL[] { classes.toUri().toURL() }, getClass().getClassLoader()));
		List<Node> nodes = List.of(start(loader), start(loader), start(loader));
		assertThat(nodes).allSatisfy((node) -> assertThat(node.get("/lots/1")).isEqualTo(10));
		database.execute("UPDATE lot SET price = 0");
		assertThat(nodes).allSatisfy((node) -> assertThat(node.get("/lots/1")).as("cached").isEqualTo(10));

		int bids = 0;
		for (Node bidder : nodes) {
			int amount = 10 + ++bids;
			bidder.http().post().uri("/lots/1?amount=" + amount).retrieve().toBodilessEntity();

			assertThat(bidder.get("/lots/1")).isEqualTo(amount);
			Cluster cluster = bidder.context().getBean(Cluster.class);
			assertThat(cluster.awaitHandledEverywhere(cluster.mark(TIMEOUT), TIMEOUT)).isEmpty();
			for (Node node : nodes) {
				assertThat(node.get("/lots/1")).isEqualTo(amount);
				assertThat(node.get("/bids")).isEqualTo(bids);
			}
		}
		eventually().untilAsserted(() -> assertThat(nodes)
			.allSatisfy((node) -> assertThat(node.shown()).containsExactlyInAnyOrder("11", "12", "13")));
	}

	private Node start(ClassLoader loader) throws Exception {
		TestDatabase database = this.resources.database();
		Matcher properties = Pattern.compile("(?s)```properties\n(.*?)```").matcher(Files.readString(GUIDE));
		assertThat(properties.find()).isTrue();
		String unused = ImportCandidates.load(AutoConfiguration.class, null)
			.getCandidates()
			.stream()
			.filter((name) -> UNUSED.stream().anyMatch(name::contains))
			.collect(Collectors.joining(","));
		ConfigurableApplicationContext context = this.resources.closing(
				new SpringApplicationBuilder(new DefaultResourceLoader(loader), loader.loadClass("example.Auction"))
					.properties(properties.group(1).lines().toArray(String[]::new))
					.properties("spring.datasource.url=" + database.url(),
							"spring.datasource.username=" + database.username(),
							"spring.datasource.password=" + database.password(),
							"spring.datasource.hikari.minimum-idle=0", "server.address=127.0.0.1", "server.port=0",
							"spring.autoconfigure.exclude=" + unused)
					.registerShutdownHook(false)
					.run());
		String address = "127.0.0.1:" + context.getEnvironment().getProperty("local.server.port");
		Node node = new Node(context, RestClient.create("http://" + address), new CopyOnWriteArrayList<>());
		WebSocketStompClient client = new WebSocketStompClient(new StandardWebSocketClient());
		StompSession session = client.connectAsync("ws://" + address + "/stomp", new StompSessionHandlerAdapter() {
		}).get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
		session.subscribe("/topic/lots/1", node);
		Message<byte[]> probe = MessageBuilder.withPayload(new byte[0])
			.setHeader(SimpMessageHeaderAccessor.MESSAGE_TYPE_HEADER, SimpMessageType.MESSAGE)
			.setHeader(SimpMessageHeaderAccessor.DESTINATION_HEADER, "/topic/lots/1")
			.build();
		eventually().until(() -> !context.getBean(SimpleBrokerMessageHandler.class)
			.getSubscriptionRegistry()
			.findSubscriptions(probe)
			.isEmpty());
		return node;
	}

	/** An instance, with what its one browser has been shown. */
	private record Node(ConfigurableApplicationContext context, RestClient http,
			List<String> shown) implements StompFrameHandler {

		int get(String path) {
			return this.http.get().uri(path).retrieve().body(Integer.class);
		}

		@Override
		public Type getPayloadType(StompHeaders headers) {
			return byte[].class;
		}

		@Override
		public void handleFrame(StompHeaders headers, Object payload) {
			this.shown.add(new String((byte[]) payload, StandardCharsets.UTF_8));
		}

	}

}
