package dev.fastbus.spool;

import java.io.BufferedReader;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Outcome;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.postgres.PostgresDatabase;
import dev.fastbus.postgres.PostgresLogIdentity;
import dev.fastbus.postgres.PostgresMessageLog;
import dev.fastbus.postgres.PostgresSettings;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.store.StartupMode;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import dev.fastbus.testbed.TestDatabase;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

/**
 * The main class of a child JVM that uses a spool until it is killed or done.
 */
final class Sender {

	static final String READY = "sender is ready";

	private Sender() {
	}

	/** Starts a child, and returns when it says that it is ready. */
	static Process start(Scenario scenario, Path directory, String url, TestDatabase database, long number,
			int heapMegabytes) throws IOException {
		Process process = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
				"-Xmx" + heapMegabytes + "m", "-XX:+ExitOnOutOfMemoryError", "-XX:TieredStopAtLevel=1",
				"-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", System.getProperty("java.class.path"),
				Sender.class.getName(), scenario.name(), directory.toString(), url, database.username(),
				database.password(), Long.toString(number))
			.redirectErrorStream(true)
			.start();
		BufferedReader output = process.inputReader(StandardCharsets.UTF_8);
		List<String> lines = new ArrayList<>();
		for (String line = output.readLine(); !READY.equals(line); line = output.readLine()) {
			assertThat(line).as("The child ended after: %s", lines).isNotNull();
			lines.add(line);
		}
		return process;
	}

	/** Returns how many calls of the last {@link Scenario#STREAM} returned. */
	static long returned(Path directory) throws IOException {
		return ByteBuffer.wrap(Files.readAllBytes(directory.resolve("returned"))).getLong();
	}

	public static void main(String[] args) throws IOException {
		Threads.create("watchdog", Sender::haltWithParent).start();
		Scenario scenario = Scenario.valueOf(args[0]);
		Path directory = Path.of(args[1]);
		long number = Long.parseLong(args[5]);
		PostgresSettings settings = new PostgresSettings(PostgresSettings.DEFAULTS.schema(), SchemaMode.NONE,
				StartupMode.BACKGROUND, TIMEOUT, PostgresSettings.DEFAULTS.listenMode());
		PostgresDatabase database = TestLogs.open(TestLogs.source(args[2], args[3], args[4]), settings);
		LogAppender log = new PostgresMessageLog(database);
		SendContext context = TestSpools.context(freezing(log, scenario), new BroadcastObserver() {
			@Override
			public void settled(DeliveryMode mode, Outcome outcome, long messages) {
				freezeIf(scenario == Scenario.FREEZE_AT_REFUSAL && outcome instanceof Outcome.Discarded);
			}
		}, Duration.ofSeconds(9));
		SpoolOutbox outbox = new SpoolOutbox(
				new SpoolSettings(directory, 4L << 30, Fsync.NEVER, Duration.ofSeconds(1), Duration.ofSeconds(1)),
				context, new PostgresLogIdentity(database));
		outbox.start();
		switch (scenario) {
			case STREAM -> stream(outbox, directory, number);
			case FILL -> fill(outbox, number);
			case DRAIN -> outbox.beginFlush().await(Deadline.after(Duration.ofMinutes(5)));
			default -> {
				Stream.of("a", "poison", "b").forEach((text) -> outbox.accept(TestSpools.unit(text)));
				outbox.beginFlush().await(Deadline.after(TIMEOUT));
				Runtime.getRuntime().halt(1);
			}
		}
		freezeIf(true);
	}

	private static void stream(SpoolOutbox outbox, Path directory, long round) throws IOException {
		Files.write(directory.resolve("returned"), new byte[Long.BYTES]);
		ByteBuffer returned = SpoolFiles.map(directory.resolve("returned"), Long.BYTES);
		System.out.println(READY);
		for (long i = 0; i < 1_000_000; i++) {
			outbox.accept(TestSpools.unit(round + ":" + i));
			VarHandle.fullFence();
			returned.putLong(0, i + 1);
			if (i % 100 == 99) {
				outbox.beginFlush().await(Deadline.after(Duration.ofMillis(1)));
			}
		}
	}

	private static void fill(SpoolOutbox outbox, long messages) {
		byte[] payload = new byte[256];
		for (long i = 0; i < messages; i++) {
			ByteBuffer.wrap(payload).putLong(i + 1);
			outbox.accept(new Unit(List.of(new LogMessage("orders", payload, Map.of(), LogMessage.NEVER)), false,
					Unit.Conditions.NONE));
		}
	}

	private static LogAppender freezing(LogAppender log, Scenario scenario) {
		return new LogAppender() {
			@Override
			public AppendResult append(Append append, Deadline deadline) {
				freezeIf(scenario == Scenario.FREEZE_BEFORE_NOTICE && append.notice() != null);
				AppendResult result = log.append(append, deadline);
				freezeIf(scenario == Scenario.FREEZE_AFTER_COMMIT);
				return result;
			}

			@Override
			public Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
				return log.fence(writer, generation, permanent, deadline);
			}
		};
	}

	private static void freezeIf(boolean condition) {
		if (condition) {
			System.out.println(READY);
			while (true) {
				LockSupport.park();
			}
		}
	}

	private static void haltWithParent() {
		try {
			System.in.readAllBytes();
		}
		catch (IOException ignored) {
			// The parent is gone just the same.
		}
		Runtime.getRuntime().halt(1);
	}

	enum Scenario {

		STREAM, FILL, DRAIN, FREEZE_AFTER_COMMIT, FREEZE_AT_REFUSAL, FREEZE_BEFORE_NOTICE

	}

}
