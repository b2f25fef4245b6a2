package dev.fastbus.transaction;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.StartPosition;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.Fault;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.Held;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.DeliveryMode.RETRY;
import static dev.fastbus.DeliveryMode.SYNC;
import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;

class TransactionFaultTests extends TransactionTestCase {

	private static final int HALTED = 137;

	@AfterEach
	void stopInstance() {
		stop();
	}

	@Test
	void processKilledRightAfterItsCommitIsDeliveredOnceByAnother(@TempDir Path directory) throws Exception {
		start();
		stop();
		Path output = directory.resolve("output");
		try (Connection lock = lockLog()) {
			Process process = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
					"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", withoutOptionalLibraries(),
					CommitThenDie.class.getName(), this.database.url(), this.database.username(), this.channel)
				.redirectErrorStream(true)
				.redirectOutput(output.toFile())
				.start();
			try {
				assertThat(process.waitFor(3, TimeUnit.MINUTES)).isTrue();
			}
			finally {
				process.destroyForcibly();
			}
			assertThat(process.exitValue()).as(Files.readString(output)).isEqualTo(HALTED);
			endFastbusSessions();
		}
		assertThat(rows("fastbus_log.staged")).isOne();

		start();
		List<String> received = receive(StartPosition.earliest());
		eventually(() -> assertThat(received).isNotEmpty());
		send(SYNC, "end");

		eventually(() -> assertThat(received).containsExactly("last words", "end"));
	}

	@Test
	void unmovedMessageIsDeferredAtShutdownAndStoredAfterARestart() throws Exception {
		start("fastbus.shutdown-timeout=100ms");
		try (Connection lock = lockLog()) {
			Receipt receipt = commit(() -> send(SYNC, "deferred"));

			this.app.context().stop();

			assertThat(receipt.await(TIMEOUT)).isEqualTo(new Outcome.Deferred());
			endFastbusSessions();
		}
		this.app.context().start();

		eventually(() -> assertThat(inLog()).containsExactly("deferred"));
	}

	@Test
	void commitAfterTheShutdownDefersSyncAndReportsTheRest() {
		start();

		List<Receipt> receipts = commit(() -> {
			List<Receipt> held = List.of(send(SYNC, "staged"), send(RETRY, "queued"));
			this.app.bus().outboxes().stop();
			assertRejected(Reason.STOPPED, "stopped", () -> send(RETRY, "too late"));
			return held;
		});

		assertThat(receipts).extracting((receipt) -> receipt.await(TIMEOUT))
			.containsExactly(new Outcome.Deferred(), new Outcome.Discarded(DiscardReason.SHUTDOWN));
		this.app.bus().outboxes().start();
		eventually(() -> assertThat(inLog()).containsExactly("staged"));
	}

	@Test
	void everythingThatWaitsIsBoundedByTheQueueLimits() throws Exception {
		start("fastbus.queue.max-messages=2", "fastbus.batch.max-messages=2", "fastbus.queue.max-wait=20ms");
		try (Connection lock = lockLog()) {
			transaction().executeWithoutResult((status) -> {
				send(SYNC, "staged");
				send(SYNC, "staged");
				assertRejected(Reason.TOO_LARGE, "already holds 2 messages", () -> send(RETRY, "third"));
			});
			send(RETRY, "queued");
			send(RETRY, "queued");

			Receipt noRoom = commit(() -> {
				assertRejected(Reason.QUEUE_FULL, "2 committed messages", () -> send(SYNC, "no room"));
				return send(RETRY, "no room");
			});

			assertThat(noRoom.await(TIMEOUT)).isEqualTo(new Outcome.Discarded(DiscardReason.QUEUE_FULL));
			assertThat(this.app.awaitFailures(1).get(0).messages().get(0).payload()).isEqualTo("no room");
		}
		assertThat(stored()).containsExactlyInAnyOrder("staged", "staged", "queued", "queued");
	}

	@Test
	void boundsCountTheHeapThatSmallMessagesWithManyHeadersTake() throws Exception {
		start("fastbus.queue.max-size=1MB", "fastbus.queue.max-wait=20ms");
		OutgoingMessage message = OutgoingMessage.of(this.channel, "x");
		for (int i = 0; i < 50; i++) {
			message = message.withHeader("h" + i, "v");
		}
		// About 700 KB of heap, for 20 KB of payloads and headers.
		List<OutgoingMessage> unit = Collections.nCopies(100, message);
		try (Connection lock = lockLog()) {
			commit(() -> {
				Receipt receipt = bus(SYNC).broadcastAll(unit);
				assertRejected(Reason.TOO_LARGE, "of memory", () -> bus(RETRY).broadcastAll(unit));
				return receipt;
			});
			transaction().executeWithoutResult(
					(status) -> assertRejected(Reason.QUEUE_FULL, "100 committed", () -> bus(SYNC).broadcastAll(unit)));
		}
		assertThat(stored()).hasSize(100);
	}

	@Test
	void directWriteIsRejectedRatherThanOvertakeTheThreadsCommit() throws Exception {
		start("fastbus.write-timeout=2s");
		try (Connection lock = lockLog()) {
			commit(() -> send(SYNC, "staged"));

			assertRejected(Reason.TRANSACTION, "must be stored first", () -> send(SYNC, "direct"));
		}
		assertThat(stored()).containsExactly("staged");
	}

	@Test
	void moveWhoseReplyIsLostStoresOneCopy() {
		try (FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port())) {
			start(proxy, "fastbus.poll-interval=1h");
			commit(() -> send(SYNC, "first")).await(TIMEOUT);
			Fault cut = proxy.cutAfterCommit(".move_staged(");

			Receipt receipt = commit(() -> send(SYNC, "second"));

			assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
			cut.await();
			assertThat(stored()).containsExactly("first", "second");
			stop();
		}
	}

	@Test
	void commitThatCannotBeSettledIsInDoubt() {
		try (FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port())) {
			start(proxy, "fastbus.write-timeout=2s");
			List<String> received = receive(StartPosition.now());
			List<Receipt> receipts = new ArrayList<>();
			List<Held> commits = new ArrayList<>();

			// The server has neither got the COMMIT nor lost the connection.
			assertThatRuntimeException().isThrownBy(() -> commit(() -> {
				receipts.addAll(List.of(send(SYNC, "staged"), send(RETRY, "queued")));
				return commits.add(proxy.holdNext("COMMIT"));
			}));

			assertThat(receipts).allSatisfy((one) -> assertThat(one.await(TIMEOUT)).isEqualTo(new Outcome.InDoubt()));
			this.app.awaitFailures(2);
			commits.get(0).release();
			eventually(() -> assertThat(received).containsExactlyInAnyOrder("staged", "DISCARDED_BY_SENDER"));
			stop();
		}
	}

	private void start(String... properties) {
		this.app = TestInstance.on(this.database).with(properties).start();
	}

	private void start(FaultProxy proxy, String... properties) {
		this.app = TestInstance.on(this.database, proxy.port()).with(properties).start();
	}

	// So that the other process also shows that transactions need none of them.
	private static String withoutOptionalLibraries() {
		return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
			.filter((
					entry) -> !entry.matches(".*(reactor-core|context-propagation|spring-orm|persistence-api).*\\.jar"))
			.collect(Collectors.joining(File.pathSeparator));
	}

	// A move that waits for the lock would outlive its client and do the other's job.
	private void endFastbusSessions() {
		this.database.execute("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
				+ "WHERE datname = current_database() AND application_name = 'fastbus'");
	}

	static final class CommitThenDie {

		public static void main(String[] args) {
			TestInstance app = TestInstance.builder()
				.with("spring.datasource.url=" + args[0], "spring.datasource.username=" + args[1], "fastbus.mode=sync")
				.start();
			app.bean(TransactionTemplate.class).execute((status) -> app.broadcaster().broadcast(args[2], "last words"));
			Runtime.getRuntime().halt(HALTED);
		}

	}

}
