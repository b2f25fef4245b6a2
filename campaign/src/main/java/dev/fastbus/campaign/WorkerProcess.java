package dev.fastbus.campaign;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;

import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.testbed.Commands;

/**
 * One life of a worker, which answers each command with a line. One that dies or hangs is
 * a finding of the campaign, not a failure to run it.
 */
final class WorkerProcess {

	private final Process process;

	private final LifeFiles files;

	private final Duration patience;

	WorkerProcess(List<String> command, LifeFiles files, Duration patience) {
		this.files = files;
		this.patience = patience;
		try {
			Files.createDirectories(files.directory());
			// Otherwise the one thread that starts it competes with each of the others'
			// dozens.
			this.process = new ProcessBuilder(Commands.inOwnSession(command)).redirectError(files.output().toFile())
				.start();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	/**
	 * Waits for the worker's first line.
	 * @return {@code false} if it ended instead
	 */
	boolean starts() {
		// The workers that are under load may leave it little of the CPU.
		return answer("its start", this.patience.multipliedBy(2)) != null;
	}

	/**
	 * Gives the worker a command, and waits for it to be done.
	 * @return whether it succeeded
	 */
	boolean tell(String command) {
		requireAlive();
		try {
			this.process.outputWriter().append(command).append('\n').flush();
			String answer = answer("'" + command + "'", this.patience);
			if (answer != null) {
				return Boolean.parseBoolean(answer);
			}
		}
		catch (IOException expected) {
			// It has closed its input.
		}
		throw fail(Rule.DIED, "died on '" + command + "'");
	}

	private @Nullable String answer(String occasion, Duration patience) {
		FutureTask<String> line = new FutureTask<>(this.process.inputReader()::readLine);
		Thread reader = new Thread(line, "worker-answer");
		reader.setDaemon(true);
		reader.start();
		try {
			return line.get(patience.toNanos(), TimeUnit.NANOSECONDS);
		}
		catch (TimeoutException ex) {
			dumpThreads();
			throw fail(Rule.STALLED, "hung on " + occasion);
		}
		catch (InterruptedException | ExecutionException ex) {
			throw new IllegalStateException("Could not hear " + this, ex);
		}
	}

	private void dumpThreads() {
		try {
			shell("kill -s QUIT $1").onExit().join();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		requireAlive();
		Waits.sleep(2_000);
	}

	/**
	 * Stops the worker for the length of an action. It is woken even if this JVM is
	 * killed meanwhile, and can then end with its input.
	 */
	<T> T whileFrozen(Supplier<T> action) {
		T result;
		try {
			Process freezer = shell("trap '' PIPE; kill -s STOP $1; echo; read -r over; kill -s CONT $1");
			try {
				freezer.inputReader().readLine();
				requireAlive();
				result = action.get();
			}
			finally {
				freezer.getOutputStream().close();
				freezer.onExit().join();
			}
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		requireAlive();
		return result;
	}

	private Process shell(String script) throws IOException {
		return new ProcessBuilder(
				Commands.inOwnSession(List.of("sh", "-c", script, "sh", Long.toString(this.process.pid()))))
			.start();
	}

	void requireAlive() {
		if (!this.process.isAlive()) {
			throw fail(Rule.DIED, "died by itself, with exit code " + this.process.exitValue());
		}
	}

	void kill() {
		this.process.destroyForcibly().onExit().join();
	}

	Failure fail(Rule rule, String what) {
		kill();
		return new Failure(rule, this + " " + what + "; see " + this.files.output());
	}

	@Override
	public String toString() {
		return "life " + this.files.life();
	}

	/**
	 * The worker has ended, or was killed because it hung.
	 */
	static final class Failure extends RuntimeException {

		private static final long serialVersionUID = 1L;

		private final Rule rule;

		private Failure(Rule rule, String message) {
			super(message);
			this.rule = rule;
		}

		void addTo(Violations violations) {
			violations.add(this.rule, String.valueOf(getMessage()));
		}

	}

}
