package dev.fastbus.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

import dev.fastbus.OutgoingMessage;
import dev.fastbus.TestInstance;
import dev.fastbus.receive.Inbox;
import dev.fastbus.receive.Instances;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.support.SendResult;
import org.springframework.kafka.test.EmbeddedKafkaKraftBroker;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Runs the documented relay against a real Kafka broker in this JVM.
 */
class KafkaRelayTests {

	private static final int KEYS = 50;

	private static final int MESSAGES = 2_000;

	@RegisterExtension
	final Instances bus = new Instances();

	private final EmbeddedKafkaKraftBroker broker = new EmbeddedKafkaKraftBroker(1, 3, "orders");

	@Test
	void pageShowsTheRelayThatIsTested() throws IOException {
		String source = Files.readString(Path.of("src/test/java/dev/fastbus/docs/KafkaRelay.java"));

		assertThat(Path.of("../docs/kafka.md")).content().contains(source.substring(source.indexOf("@Component")));
	}

	@Test
	@Tag("slow")
	void everyMessageArrivesInKeyOrderAlthoughASendFails() {
		this.bus.closing(this.broker::destroy);
		this.broker.afterPropertiesSet();
		Map<String, Object> settings = Map.of("bootstrap.servers", this.broker.getBrokersAsString());
		DefaultKafkaProducerFactory<String, byte[]> producers = new DefaultKafkaProducerFactory<>(settings,
				new StringSerializer(), new ByteArraySerializer());
		this.bus.closing(producers::destroy);
		AtomicInteger sends = new AtomicInteger();
		KafkaRelay relay = new KafkaRelay(new KafkaTemplate<>(producers) {

			@Override
			public CompletableFuture<SendResult<String, byte[]>> send(String topic, String key, byte[] data) {
				return (sends.incrementAndGet() == 100)
						? CompletableFuture.failedFuture(new IllegalStateException("Refused"))
						: super.send(topic, key, data);
			}

		});
		TestInstance instance = this.bus.start((builder) -> builder.withBean("relay", KafkaRelay.class, relay));

		instance.broadcaster()
			.broadcastAll(IntStream.range(0, MESSAGES)
				.mapToObj((number) -> OutgoingMessage.of("orders.placed", Integer.toString(number))
					.withKey("k" + number % KEYS))
				.toList());

		// A failed batch is sent again, so only first arrivals count.
		Map<String, Set<Integer>> arrived = new HashMap<>();
		try (Consumer<String, String> consumer = new KafkaConsumer<>(settings, new StringDeserializer(),
				new StringDeserializer())) {
			consumer.assign(IntStream.range(0, 3).mapToObj((number) -> new TopicPartition("orders", number)).toList());
			consumer.seekToBeginning(consumer.assignment());
			Inbox.eventually().until(() -> {
				consumer.poll(Duration.ofMillis(100))
					.forEach((record) -> arrived.computeIfAbsent(record.key(), (key) -> new LinkedHashSet<>())
						.add(Integer.valueOf(record.value())));
				return arrived.values().stream().mapToInt(Set::size).sum() == MESSAGES;
			});
		}
		assertThat(arrived.values()).hasSize(KEYS).allSatisfy((numbers) -> assertThat(List.copyOf(numbers)).isSorted());
		assertThat(sends).hasValueGreaterThan(MESSAGES);
	}

}
