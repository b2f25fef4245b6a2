package dev.fastbus.benchmarks;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

import io.nats.client.Connection;
import io.nats.client.JetStream;
import io.nats.client.Nats;
import io.nats.client.Options;
import io.nats.client.api.PublishAck;
import io.nats.client.api.StorageType;
import io.nats.client.api.StreamConfiguration;

import org.springframework.util.FileSystemUtils;

/**
 * NATS JetStream with file storage and asynchronous publishing, in acknowledged messages
 * per second. Each measurement starts the installed {@code nats-server} on loopback.
 */
final class JetStreamPeer {

	// The client's outgoing queue holds 5,000.
	private static final int MAX_UNACKNOWLEDGED = 4096;

	private static final Pattern LISTENING = Pattern.compile("client connections on 127\\.0\\.0\\.1:(\\d+)");

	private JetStreamPeer() {
	}

	static double stored(Workload workload, Duration length) throws Exception {
		Path directory = Files.createTempDirectory("fastbus-nats");
		Path log = directory.resolve("log");
		Process server = new ProcessBuilder(executable(), "-js", "-a", "127.0.0.1", "-p", "-1", "-sd",
				directory.toString())
			.redirectErrorStream(true)
			.redirectOutput(log.toFile())
			.start();
		try (Connection connection = Nats
			.connect(new Options.Builder().server("nats://127.0.0.1:" + port(log)).build())) {
			return publish(connection, workload, length);
		}
		finally {
			server.destroyForcibly().waitFor(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
			FileSystemUtils.deleteRecursively(directory);
		}
	}

	private static double publish(Connection connection, Workload workload, Duration length) throws Exception {
		connection.jetStreamManagement()
			.addStream(
					StreamConfiguration.builder().name("bus").subjects("room.*").storageType(StorageType.File).build());
		JetStream stream = connection.jetStream();
		Queue<CompletableFuture<PublishAck>> acks = new ArrayDeque<>();
		Run run = new Run(length);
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
				() -> connection.jetStreamManagement().getStreamInfo("bus").getStreamState().getMsgCount());
	}

	private static void awaitOldest(Queue<CompletableFuture<PublishAck>> acks, int count) throws Exception {
		CompletableFuture.allOf(Stream.generate(acks::remove).limit(count).toArray(CompletableFuture<?>[]::new))
			.get(Run.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
	}

	private static String port(Path log) throws IOException, InterruptedException {
		for (Run start = new Run(Duration.ofSeconds(20)); start.goesOn(); Thread.sleep(10)) {
			String output = Files.readString(log);
			Matcher listening = LISTENING.matcher(output);
			if (output.contains("Server is ready") && listening.find()) {
				return listening.group(1);
			}
		}
		throw new IllegalStateException("nats-server did not start: " + Files.readString(log));
	}

	private static String executable() {
		return Stream.of((System.getenv("PATH") + File.pathSeparator + "/usr/sbin").split(File.pathSeparator))
			.map((directory) -> Path.of(directory, "nats-server"))
			.filter(Files::isExecutable)
			.findFirst()
			.orElseThrow(() -> new IllegalStateException("This suite needs nats-server on the PATH"))
			.toString();
	}

}
