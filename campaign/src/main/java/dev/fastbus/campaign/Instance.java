package dev.fastbus.campaign;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;

import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.worker.Worker;
import dev.fastbus.testbed.FaultProxy;
import org.jspecify.annotations.Nullable;

/**
 * One instance of the application: its link, its spool, and one worker process after
 * another.
 */
final class Instance implements AutoCloseable {

	private static final int MOST_LAUNCHES = 5;

	// Set by campaign/run, for the first instance.
	static final @Nullable String OLD_CLASS_PATH = System.getProperty("campaign.old-class-path");

	/** How many instances, from the first, run on an earlier release. */
	static final int OLD_ONES = (OLD_CLASS_PATH != null) ? 1 : 0;

	private final boolean old;

	private final List<String> command;

	private final FaultProxy link;

	private final Supplier<LifeFiles> lives;

	private volatile @Nullable WorkerProcess running;

	private volatile boolean failed;

	Instance(int number, Settings settings, Cluster cluster, Supplier<LifeFiles> lives) {
		this.link = cluster.newLink();
		this.lives = lives;
		this.old = number <= OLD_ONES;
		String classPath = Objects.requireNonNull(this.old ? OLD_CLASS_PATH : System.getProperty("java.class.path"));
		List<String> common = List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString(), "-Xms128m",
				"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
				"-XX:+ExitOnOutOfMemoryError", "-XX:+DisplayVMOutputToStderr", "-XX:+HeapDumpOnOutOfMemoryError",
				"-XX:HeapDumpPath=" + settings.directory(), "-cp", classPath, Worker.class.getName(),
				"--spring.config.name=worker",

				"--fastbus.spool.directory=" + settings.directory().resolve("spool-" + number),
				// So that a fault of a second or two fills a queue, at any rate.
				"--fastbus.queue.max-messages=" + Math.max(100, settings.rate() / 8),
				"--campaign.directory=" + settings.directory(), "--campaign.seed=" + settings.seed(),
				"--campaign.rate=" + settings.rate() / Campaign.INSTANCES, "--campaign.sabotage=" + settings.sabotage(),
				"--fastbus.cache.max-staleness=" + settings.sabotage().maxStaleness());
		this.command = Stream.concat(common.stream(), cluster.workerArguments(this.link).stream()).toList();
	}

	/** Returns whether it runs on an earlier release than the others. */
	boolean isOld() {
		return this.old;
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
			this.running = new WorkerProcess(command, files, Waits.LONGEST.multipliedBy(3));
			if (this.old) {
				markOld(files);
			}
			if (running().starts()) {
				return;
			}
			close();
		}
		throw running().fail(Violations.Rule.DIED, "did not start");
	}

	private static void markOld(LifeFiles files) {
		try {
			Files.createFile(files.oldMark());
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	/**
	 * Runs a step unless a worker has failed for good, and records it if one does.
	 */
	void attempt(Violations violations, Runnable step) {
		try {
			if (!this.failed) {
				step.run();
			}
		}
		catch (WorkerProcess.Failure failure) {
			this.failed = true;
			failure.addTo(violations);
			// A broken request of its own must not hold up the others as well.
			this.link.refuse();
		}
	}

	boolean tell(String command) {
		return running().tell(command);
	}

	void stop() {
		tell("stop");
		close();
	}

	/**
	 * Kills the worker with SIGKILL.
	 */
	@Override
	public void close() {
		WorkerProcess running = this.running;
		if (running != null) {
			running.kill();
		}
	}

	@Override
	public String toString() {
		return running().toString();
	}

	WorkerProcess running() {
		return Objects.requireNonNull(this.running);
	}

}
