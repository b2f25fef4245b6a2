package dev.fastbus.benchmarks;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

import org.springframework.util.ClassUtils;

/**
 * One Kafka broker in a JVM of its own, in acknowledged messages per second. A topic has
 * one partition, which gives the one order that a bus has. The broker stays up between
 * measurements, because it needs to warm up.
 */
final class KafkaPeer implements AutoCloseable {

	private static final String BROKER = "kafka.Kafka";

	private static final Duration WARM_UP = Duration.ofSeconds(5);

	private static final int BATCH_BYTES = 500_000;

	private final PeerServer server;

	private final String address;

	private final Admin admin;

	private KafkaPeer() throws Exception {
		this.server = new PeerServer(KafkaPeer::format);
		this.address = PeerServer.HOST + ":" + this.server.port();
		this.admin = Admin.create(Map.of("bootstrap.servers", this.address));
	}

	static Optional<KafkaPeer> start() throws Exception {
		if (!ClassUtils.isPresent(BROKER, null)) {
			System.out.printf("Skipping a peer: Kafka's broker needs a build with -Pkafka-broker.%n%n");
			return Optional.empty();
		}
		KafkaPeer kafka = new KafkaPeer();
		kafka.stored(false, Workload.base(), WARM_UP);
		return Optional.of(kafka);
	}

	private static List<String> format(Path directory, int port) throws IOException, InterruptedException {
		Path settings = directory.resolve("server.properties");
		Files.writeString(settings, """
				process.roles=broker,controller
				node.id=1
				listeners=PLAINTEXT://%1$s:%2$d,CONTROLLER://%1$s:%3$d
				controller.listener.names=CONTROLLER
				controller.quorum.voters=1@%1$s:%3$d
				log.dirs=%4$s
				log.segment.delete.delay.ms=0
				log.initial.task.delay.ms=0
				message.max.bytes=2097152
				socket.receive.buffer.bytes=-1
				""".formatted(PeerServer.HOST, port, PeerServer.freePort(), directory.resolve("data")));
		Process format = new ProcessBuilder(
				java("kafka.tools.StorageTool", "format", "--cluster-id=" + Uuid.randomUuid(), "--config=" + settings))
			.redirectErrorStream(true)
			.start();
		String output = new String(format.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
		if (format.waitFor() != 0) {
			throw new IllegalStateException("Kafka's storage could not be formatted: " + output);
		}
		return java(BROKER, settings.toString());
	}

	private static List<String> java(String... arguments) {
		return Stream
			.concat(Stream.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xms1g", "-Xmx1g",
					"-cp", System.getProperty("java.class.path")), Stream.of(arguments))
			.toList();
	}

	/**
	 * Sends from one thread to a new topic.
	 * @param fsync whether the broker syncs each batch before it acknowledges it
	 */
	double stored(boolean fsync, Workload workload, Duration length) throws Exception {
		String topic = "bus-" + Uuid.randomUuid();
		this.admin
			.createTopics(List
				.of(new NewTopic(topic, 1, (short) 1).configs(fsync ? Map.of("flush.messages", "1") : Map.of())))
			.all()
			.get();
		try (Producer<String, byte[]> producer = new KafkaProducer<>(
				Map.of("bootstrap.servers", this.address, "acks", "all", "enable.idempotence", true, "batch.size",
						BATCH_BYTES, "linger.ms", 5, "send.buffer.bytes", -1),
				new StringSerializer(), new ByteArraySerializer())) {
			producer.send(new ProducerRecord<>(topic, "connect", new byte[0])).get();
			Run run = Run.whenQuiet(length);
			long sent = 0;
			for (; sent % 64 != 0 || run.goesOn(); sent++) {
				var unused = producer.send(new ProducerRecord<>(topic, workload.channel(sent), workload.payload(sent)));
			}
			producer.flush();
			return run.rate(sent, () -> count(new TopicPartition(topic, 0)) - 1);
		}
		finally {
			// Its unwritten pages would slow the next contender's disk.
			this.admin.deleteTopics(List.of(topic)).all().get();
		}
	}

	private long count(TopicPartition partition) throws Exception {
		return this.admin.listOffsets(Map.of(partition, OffsetSpec.latest())).partitionResult(partition).get().offset();
	}

	@Override
	public void close() {
		this.admin.close(Duration.ZERO);
		this.server.close();
	}

}
