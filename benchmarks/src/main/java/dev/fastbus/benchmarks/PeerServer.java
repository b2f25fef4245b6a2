package dev.fastbus.benchmarks;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

import org.springframework.util.FileSystemUtils;

/**
 * A peer's server: one process on loopback, with its data in a temporary directory.
 */
final class PeerServer implements AutoCloseable {

	static final String HOST = "127.0.0.1";

	private final Path directory = Files.createTempDirectory("fastbus-peer");

	private final int port = freePort();

	private final Thread exitHook = new Thread(this::stop);

	private final Process process;

	PeerServer(Command command) throws Exception {
		Path log = this.directory.resolve("server.log");
		this.process = new ProcessBuilder(command.of(this.directory, this.port)).redirectErrorStream(true)
			.redirectOutput(log.toFile())
			.start();
		Runtime.getRuntime().addShutdownHook(this.exitHook);
		for (Run start = new Run(Duration.ofMinutes(1)); !isListening(); Thread.sleep(10)) {
			if (!start.goesOn() || !this.process.isAlive()) {
				String output = Files.readString(log);
				close();
				throw new IllegalStateException("The server did not start: " + output);
			}
		}
	}

	/**
	 * Looks for a program, and says so if its peer has to be skipped.
	 */
	static Optional<String> find(String program) {
		Optional<String> found = Stream
			.of((System.getenv("PATH") + File.pathSeparator + "/usr/sbin").split(File.pathSeparator))
			.map((directory) -> Path.of(directory, program))
			.filter(Files::isExecutable)
			.map(Path::toString)
			.findFirst();
		if (found.isEmpty()) {
			System.out.printf("Skipping a peer: %s is not on the PATH.%n%n", program);
		}
		return found;
	}

	static int freePort() throws IOException {
		try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getAllByName(HOST)[0])) {
			return socket.getLocalPort();
		}
	}

	int port() {
		return this.port;
	}

	private boolean isListening() {
		try (Socket socket = new Socket(InetAddress.getAllByName(HOST)[0], this.port)) {
			return socket.isConnected();
		}
		catch (IOException ex) {
			return false;
		}
	}

	@Override
	public void close() {
		Runtime.getRuntime().removeShutdownHook(this.exitHook);
		stop();
	}

	private void stop() {
		this.process.destroyForcibly().onExit().join();
		FileSystemUtils.deleteRecursively(this.directory.toFile());
	}

	interface Command {

		List<String> of(Path directory, int port) throws Exception;

	}

}
