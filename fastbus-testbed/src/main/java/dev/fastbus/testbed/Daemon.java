package dev.fastbus.testbed;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BooleanSupplier;

/** One run of a server process, which doesn't outlive this JVM however the JVM ends. */
final class Daemon {

	// The read fails when the JVM's end of the pipe closes, which even kill -9 causes.
	private static final String WATCHDOG = """
			trap '' INT TERM HUP
			read -r dismissed && exit
			kill -s "$1" "$2"
			for i in $(seq 100); do kill -0 "$2" || break; sleep 0.05; done
			rm -rf "$3"
			""";

	private final Process process;

	private final Process watchdog;

	private final Path log;

	private final String quitSignal;

	/**
	 * Starts a server.
	 * @param command the program and its arguments
	 * @param directory holds the log, and is removed if the JVM ends before the server
	 * @param quitSignal the signal that makes this server exit at once
	 */
	Daemon(List<String> command, Path directory, String quitSignal) {
		this.log = directory.resolve("server.log");
		this.quitSignal = quitSignal;
		// Otherwise Ctrl-C stops the server while the application is still draining.
		List<String> detached = Commands.inOwnSession(command);
		try {
			this.process = new ProcessBuilder(detached).directory(directory.toFile())
				.redirectErrorStream(true)
				.redirectOutput(Redirect.appendTo(this.log.toFile()))
				.start();
			this.watchdog = new ProcessBuilder("sh", "-c", WATCHDOG, "watchdog", quitSignal, Long.toString(pid()),
					directory.toString())
				.redirectErrorStream(true)
				.redirectOutput(Redirect.DISCARD)
				.start();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	long pid() {
		return this.process.pid();
	}

	boolean isAlive() {
		return this.process.isAlive();
	}

	void awaitReady(BooleanSupplier ready) {
		try {
			Waits.until("the server to start", () -> !isAlive() || ready.getAsBoolean());
			if (!isAlive()) {
				throw new IllegalStateException("The server exited while starting:\n" + log());
			}
		}
		catch (RuntimeException ex) {
			quit();
			throw ex;
		}
	}

	void quit() {
		stop(this.quitSignal);
	}

	void stop(String signal) {
		signal(signal);
		awaitExit();
	}

	void kill() {
		// Frozen, it can neither fork a child that we would miss nor tidy up after one.
		signal("STOP");
		List<ProcessHandle> children = this.process.descendants().toList();
		children.forEach(ProcessHandle::destroyForcibly);
		this.process.destroyForcibly();
		awaitExit();
		// A zombie counts as alive but has no command, and a container may never reap it.
		Waits.until("the server's children to die",
				() -> children.stream().noneMatch((child) -> child.isAlive() && child.info().command().isPresent()));
	}

	String log() {
		try {
			return new String(Files.readAllBytes(this.log), StandardCharsets.UTF_8);
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	void signal(String signal) {
		if (isAlive()) {
			Commands.run("sh", "-c", "kill -s " + signal + " " + pid() + " || true");
		}
	}

	private void awaitExit() {
		Waits.until("the server to exit", () -> !isAlive());
		try (OutputStream dismissal = this.watchdog.getOutputStream()) {
			dismissal.write('\n');
		}
		catch (IOException ex) {
			// An earlier stop has already dismissed it.
		}
	}

}
