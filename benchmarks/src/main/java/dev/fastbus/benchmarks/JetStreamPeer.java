package dev.fastbus.benchmarks;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

import io.nats.client.Connection;
import io.nats.client.JetStream;
import io.nats.client.Nats;
import io.nats.client.Options;
import io.nats.client.api.PublishAck;
import io.nats.client.api.StorageType;
import io.nats.client.api.StreamConfiguration;

/**
 * NATS JetStream with file storage and asynchronous publishing, in acknowledged messages
 * per second. Each measurement starts the installed {@code nats-server} on loopback.
 */
final class JetStreamPeer {

	static final String STREAM = "bus";

	// The client's outgoing queue holds 5,000.
	private static final int MAX_UNACKNOWLEDGED = 4096;

	private JetStreamPeer() {
	}

	static void addTo(Comparison comparison, Workload workload, Duration length) {
		PeerServer.find("nats-server")
			.ifPresent((program) -> comparison.add("NATS JetStream", () -> stored(program, workload, length)));
	}

	private static double stored(String program, Workload workload, Duration length) throws Exception {
		try (PeerServer server = new PeerServer((directory, port) -> List.of(program, "-js", "-a", PeerServer.HOST,
				"-p", Integer.toString(port), "-sd", directory.toString()));
				Connection connection = Nats
					.connect(new Options.Builder().server("nats://" + PeerServer.HOST + ":" + server.port()).build())) {
			return publish(connection, 1, workload, length);
		}
	}

	static double publish(Connection connection, int replicas, Workload workload, Duration length) throws Exception {
		connection.jetStreamManagement()
			.addStream(StreamConfiguration.builder()
				.name(STREAM)
				.replicas(replicas)
				.subjects("room.*")
				.storageType(StorageType.File)
				.build());
		JetStream stream = connection.jetStream();
		Queue<CompletableFuture<PublishAck>> acks = new ArrayDeque<>();
		Run run = Run.whenQuiet(length);
		long sent = 0;
		for (; run.goesOn(); sent++) {
			acks.add(stream.publishAsync(workload.channel(sent), workload.payload(sent)));
			// Waiting for half at a time keeps this thread from waking for every message.
			if (acks.size() == MAX_UNACKNOWLEDGED) {
				awaitOldest(acks, MAX_UNACKNOWLEDGED / 2);
			}
		}
		awaitOldest(acks, acks.size());
		return run.rate(sent,
				() -> connection.jetStreamManagement().getStreamInfo(STREAM).getStreamState().getMsgCount());
	}

	private static void awaitOldest(Queue<CompletableFuture<PublishAck>> acks, int count) throws Exception {
		CompletableFuture.allOf(Stream.generate(acks::remove).limit(count).toArray(CompletableFuture<?>[]::new))
			.get(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
	}

}
