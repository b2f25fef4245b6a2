package dev.fastbus.campaign;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;

import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.worker.Worker;
import dev.fastbus.testbed.FaultProxy;

/**
 * One instance of the application: its link, its spool, and one worker process after
 * another.
 */
final class Instance implements AutoCloseable {

	private static final int MOST_LAUNCHES = 5;

	private final List<String> command;

	private final FaultProxy link;

	private final Supplier<LifeFiles> lives;

	private volatile @Nullable Running running;

	Instance(int number, Settings settings, Cluster cluster, Supplier<LifeFiles> lives) {
		this.link = cluster.newLink();
		this.lives = lives;
		this.command = List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xms128m",
				"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
				"-XX:+ExitOnOutOfMemoryError", "-cp", System.getProperty("java.class.path"), Worker.class.getName(),
				"--spring.config.name=worker", "--spring.datasource.url=" + cluster.database().url(this.link.port()),
				"--spring.datasource.username=" + cluster.database().username(),
				"--fastbus.spool.directory=" + settings.directory().resolve("spool-" + number),
				// So that a fault of a second or two fills a queue, at any rate.
				"--fastbus.queue.max-messages=" + Math.max(100, settings.rate() / 8),
				"--campaign.directory=" + settings.directory(), "--campaign.seed=" + settings.seed(),
				"--campaign.rate=" + settings.rate() / Campaign.INSTANCES,
				"--campaign.sabotage=" + settings.sabotage());
	}

	FaultProxy link() {
		return this.link;
	}

	/**
	 * Starts a worker that doesn't send yet. Starting may fail while the database is
	 * down.
	 */
	void launch() {
		for (int launches = 0; launches < MOST_LAUNCHES; launches++) {
			LifeFiles files = this.lives.get();
			List<String> command = new ArrayList<>(this.command);
			command.add("--campaign.life=" + files.life());
			try {
				Files.createDirectories(files.directory());
				this.running = new Running(new ProcessBuilder(command).redirectError(files.output().toFile()).start(),
						files);
			}
			catch (IOException ex) {
				throw new UncheckedIOException(ex);
			}
			if (answer() != null) {
				return;
			}
			close();
		}
		throw failure("does not start");
	}

	/**
	 * Gives the worker a command, and waits for it to be done.
	 * @return whether it succeeded
	 */
	boolean tell(String command) {
		requireAlive();
		try {
			running().process().outputWriter().append(command).append('\n').flush();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		String answer = answer();
		if (answer == null) {
			throw failure("died on '" + command + "'");
		}
		return Boolean.parseBoolean(answer);
	}

	private @Nullable String answer() {
		FutureTask<String> line = new FutureTask<>(running().process().inputReader()::readLine);
		Thread reader = new Thread(line, "worker-answer");
		reader.setDaemon(true);
		reader.start();
		try {
			return line.get(3 * Waits.LONGEST.toSeconds(), TimeUnit.SECONDS);
		}
		catch (InterruptedException | ExecutionException | TimeoutException ex) {
			throw failure("does not answer (" + ex + ")");
		}
	}

	void stop() {
		tell("stop");
		close();
	}

	void signal(String signal) {
		try {
			new ProcessBuilder("sh", "-c", "kill -s " + signal + " " + running().process().pid()).start()
				.onExit()
				.join();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		requireAlive();
	}

	void requireAlive() {
		if (!running().process().isAlive()) {
			throw failure("died by itself");
		}
	}

	/**
	 * Kills the worker with SIGKILL.
	 */
	@Override
	public void close() {
		Running running = this.running;
		if (running != null) {
			running.process().destroyForcibly().onExit().join();
		}
	}

	@Override
	public String toString() {
		return "life " + running().files().life();
	}

	private Running running() {
		return Objects.requireNonNull(this.running);
	}

	private IllegalStateException failure(String what) {
		return new IllegalStateException("A worker " + what + "; see " + running().files().output());
	}

	private record Running(Process process, LifeFiles files) {

	}

}
