package dev.fastbus.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.ObjIntConsumer;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;

/**
 * An installed {@code nats-server} with JetStream, alone or in a {@link NatsCluster}.
 */
public final class NatsServer implements AutoCloseable {

	/** What a test that is skipped should say. */
	public static final String MISSING = "nats-server is not installed; on Debian: apt-get install nats-server";

	private static @Nullable NatsServer shared;

	private final int port = Loopback.freePort();

	private final Path directory = Commands.temporaryDirectory("fastbus-nats");

	private final ExitHook exitHook = new ExitHook(this::close);

	private @Nullable Daemon daemon;

	NatsServer(String configuration) {
		Commands.write(this.directory.resolve("server.conf"),
				"listen: " + Loopback.HOST + ":" + this.port + "\n" + configuration);
		this.exitHook.register();
	}

	public static boolean isInstalled() {
		return Commands.find("nats-server").isPresent();
	}

	/** Returns this JVM's common server. Tests that stop one start their own. */
	public static synchronized NatsServer shared() {
		if (shared == null) {
			shared = start("");
		}
		return shared;
	}

	/** Starts a server with further lines of configuration. */
	public static NatsServer start(String configuration) {
		return startWithoutJetStream("jetstream { store_dir: data }\n" + configuration);
	}

	public static NatsServer startWithoutJetStream(String configuration) {
		NatsServer server = new NatsServer(configuration);
		server.start();
		return server;
	}

	/** Returns a name that no other test uses for its stream. */
	public static String newStreamName() {
		return "test_" + UUID.randomUUID().toString().replace("-", "");
	}

	public static String url(int port) {
		return "nats://" + Loopback.HOST + ":" + port;
	}

	public String url() {
		return url(this.port);
	}

	public int port() {
		return this.port;
	}

	/** Starts a proxy whose markers are looked for in subjects and headers. */
	public FaultProxy newProxy() {
		return newProxy((request, payload) -> {
		});
	}

	/**
	 * Starts such a proxy with a wiretap, which gets each request and the index of its
	 * payload before any fault does, and may change its bytes.
	 */
	public FaultProxy newProxy(ObjIntConsumer<byte[]> wiretap) {
		return FaultProxy.start(this.port, (in, valve) -> new NatsDialogue(in, valve, wiretap));
	}

	/** Starts it again after it was killed or stopped. */
	public synchronized void start() {
		Path program = Commands.find("nats-server").orElseThrow(() -> new IllegalStateException(MISSING));
		this.daemon = new Daemon(List.of(program.toString(), "-c", "server.conf"), this.directory, "KILL");
		this.daemon.awaitReady(() -> Loopback.isListening(this.port));
	}

	public synchronized void kill() {
		daemon().quit();
	}

	public synchronized void stop() {
		daemon().stop("INT");
	}

	/** Copies its data while it is stopped. Running the result puts the copy back. */
	public synchronized Runnable backUp() {
		Path data = this.directory.resolve("data");
		Path copy = this.directory.resolve("backup");
		copy(data, copy);
		return () -> {
			Commands.delete(data);
			copy(copy, data);
		};
	}

	private static void copy(Path from, Path to) {
		try (Stream<Path> files = Files.walk(from)) {
			for (Path file : files.toList()) {
				Files.copy(file, to.resolve(from.relativize(file)));
			}
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	public synchronized void freeze() {
		daemon().signal("STOP");
	}

	public synchronized void thaw() {
		daemon().signal("CONT");
	}

	public synchronized String log() {
		return daemon().log();
	}

	private Daemon daemon() {
		return Objects.requireNonNull(this.daemon);
	}

	@Override
	public synchronized void close() {
		if (this.daemon != null) {
			this.daemon.quit();
		}
		Commands.delete(this.directory);
		this.exitHook.cancel();
	}

}
