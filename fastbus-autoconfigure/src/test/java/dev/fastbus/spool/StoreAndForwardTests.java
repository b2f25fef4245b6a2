package dev.fastbus.spool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.Broadcaster;
import dev.fastbus.DiscardReason;
import dev.fastbus.ExpectedSequence;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

class StoreAndForwardTests extends SpoolTestCase {

	@ParameterizedTest
	@EnumSource(Fsync.class)
	void receiptsNameTheSequencesOfUnitsInCallOrder(Fsync fsync) {
		Broadcaster broadcaster = start("fastbus.spool.fsync=" + fsync);
		Receipt first = broadcaster.broadcast("orders", "a");
		Receipt unit = broadcaster
			.broadcastAll(List.of(OutgoingMessage.of("orders", "b"), OutgoingMessage.of("stock", "c")));
		Receipt last = broadcaster.broadcast("orders", "d");
		assertThat(Stream.of(first, unit, last).map((receipt) -> ((Outcome.Stored) receipt.await(TIMEOUT)).sequence()))
			.containsExactly(1L, 2L, 4L);
		assertThat(stored()).containsExactly("a", "b", "c", "d");
	}

	@Test
	void outlastsAnOutageBeyondTheRetryBoundsAndThenFreesItsSegments() throws IOException {
		Broadcaster broadcaster = start("fastbus.retry.max-attempts=1", "fastbus.retry.timeout=1ms");
		cutOff();
		texts(5000).forEach((text) -> broadcaster.broadcast("orders", text));
		eventually(() -> assertThat(this.instance.count("write.retries")).isGreaterThan(2));
		assertThat(broadcaster.flush(Duration.ZERO).pending()).isEqualTo(5000);
		assertThat(gauge("paused")).isOne();
		assertThat(gauge("oldest.age")).isPositive().isLessThan(120);
		assertThat(gauge("size")).isEqualTo(
				TestSpools.segments(this.directory).stream().mapToDouble((file) -> file.toFile().length()).sum());
		this.proxy.restore();
		flush();
		assertThat(stored()).isEqualTo(texts(5000));
		assertThat(gauge("paused")).isZero();
		assertThat(gauge("oldest.age")).isZero();
		eventually(() -> assertThat(gauge("size")).isZero());
		assertThat(TestSpools.segments(this.directory)).isEmpty();
	}

	@Test
	void whatIsLeftAtShutdownIsDeferredAndGoesAheadOfTheNextRun() {
		Broadcaster broadcaster = start("fastbus.batch.max-messages=1");
		cutOff();
		List<Receipt> receipts = List.of(broadcaster.broadcast("orders", "a"), broadcaster.broadcast("orders", "b"));
		this.instance.context().stop();
		assertThat(receipts).allMatch((receipt) -> receipt.await(Duration.ZERO) instanceof Outcome.Deferred);
		assertThat(this.instance.count("messages.deferred")).isEqualTo(2);
		assertThat(rejection(() -> broadcaster.broadcast("orders", "late")).reason()).isEqualTo(Reason.STOPPED);
		this.instance.context().start();
		broadcaster.broadcast("orders", "c");
		this.proxy.restore();
		flush();
		assertThat(stored()).containsExactly("a", "b", "c");
		assertThat(this.instance.count("messages.recovered")).isEqualTo(2);
	}

	@Test
	void startsWhileTheDatabaseIsDown() {
		cutOff();
		Receipt receipt = start("fastbus.startup.mode=background").broadcast("orders", "early");
		eventually(() -> assertThat(status().isPaused()).isTrue());
		this.proxy.restore();
		assertThat(receipt.await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
		assertThat(stored()).containsExactly("early");
	}

	@Test
	void changedPasswordAndMissingGrantPauseAndLoseNothing() {
		String role = this.database.createRole("secret");
		this.database.execute("DROP SCHEMA fastbus_log CASCADE; CREATE SCHEMA fastbus_log AUTHORIZATION " + role);
		Broadcaster broadcaster = start("spring.datasource.username=" + role, "spring.datasource.password=secret");
		this.database.execute("ALTER ROLE " + role + " PASSWORD 'rotated'");
		this.proxy.cutAll();
		broadcaster.broadcast("orders", "a");
		eventually(() -> assertThat(status().pausedBy()).hasMessageContaining("28P01"));
		this.database.execute("REVOKE INSERT ON fastbus_log.batch FROM " + role);
		this.database.execute("ALTER ROLE " + role + " PASSWORD 'secret'");
		broadcaster.broadcast("orders", "b");
		eventually(() -> assertThat(status().pausedBy()).hasMessageContaining("42501"));
		this.database.execute("GRANT INSERT ON fastbus_log.batch TO " + role);
		flush();
		assertThat(stored()).containsExactly("a", "b");
		assertThat(this.instance.failures()).isEmpty();
	}

	@Test
	void refusedMessageIsReportedAndTheRestGoOn() {
		Broadcaster broadcaster = start("fastbus.batch.linger=9s");
		refusePoison();
		broadcaster.broadcast("orders", "a");
		Receipt refused = broadcaster.broadcast(OutgoingMessage.of("orders", "poison").withHeader("k", "v"));
		broadcaster.broadcast("orders", "b");
		flush();
		assertThat(refused.await(TIMEOUT)).isEqualTo(new Outcome.Discarded(DiscardReason.REFUSED));
		OutgoingMessage reported = this.instance.awaitFailures(1).get(0).messages().get(0);
		assertThat(reported.payload()).isEqualTo("poison");
		assertThat(reported.headers()).containsEntry("k", "v");
		assertThat(stored()).containsExactly("a", "b");
		assertThat(notices()).isOne();
		assertThat(this.directory.resolve("slot-0/notice-owed")).doesNotExist();
	}

	@Test
	void payloadThatJustFillsARowDoesNotBlockTheSpool() {
		Broadcaster broadcaster = start();
		byte[] payload = new byte[7986];
		new Random(1).nextBytes(payload);
		assertThat(broadcaster.broadcast("c", payload).await(TIMEOUT)).isInstanceOf(Outcome.Stored.class);
	}

	@Test
	void keysAndExpectationsAreCheckedWhenForwarded() {
		Broadcaster broadcaster = start();
		broadcaster.broadcast(OutgoingMessage.of("orders", "a").withIdempotencyKey("k"));
		Receipt repeat = broadcaster.broadcast(OutgoingMessage.of("orders", "b").withIdempotencyKey("k"));
		Receipt unexpected = broadcaster
			.broadcast(OutgoingMessage.of("orders", "c").withExpectedSequence(ExpectedSequence.ofBus(7)));
		assertThat(((Outcome.Stored) repeat.await(TIMEOUT)).duplicate()).isTrue();
		assertThat(unexpected.await(TIMEOUT)).isEqualTo(Outcome.Discarded.unexpectedSequence(1));
		assertThat(stored()).containsExactly("a");
		assertThat(this.directory.resolve("slot-0/notice-owed")).doesNotExist();
	}

	@Test
	void fullSpoolRejectsAndNamesTheOutage() {
		Broadcaster broadcaster = start("fastbus.spool.max-size=4KB", "fastbus.queue.max-wait=20ms");
		cutOff();
		String large = "x".repeat(3000);
		broadcaster.broadcast("orders", large);
		eventually(() -> assertThat(status().isPaused()).isTrue());
		BroadcastRejectedException full = rejection(() -> broadcaster.broadcast("orders", large));
		assertThat(full.reason()).isEqualTo(Reason.QUEUE_FULL);
		assertThat(full).hasMessageContainingAll("the last write failed", "fastbus.spool.max-size");
		assertThat(rejection(() -> broadcaster.broadcast("orders", large + large)).reason())
			.isEqualTo(Reason.TOO_LARGE);
		this.proxy.restore();
		flush();
		assertThat(stored()).containsExactly(large);
	}

	@Test
	void noticeOfACommittedMessageThatFoundNoRoomOutlastsARestart() {
		Broadcaster broadcaster = start("fastbus.spool.max-size=4KB", "fastbus.queue.max-wait=20ms");
		cutOff();
		broadcaster.broadcast("orders", new byte[3000]);
		Receipt receipt = new TransactionTemplate(new DataSourceTransactionManager(this.database.dataSource()))
			.execute((status) -> broadcaster.broadcast("orders", new byte[3000]));
		assertThat(receipt.await(TIMEOUT)).isEqualTo(new Outcome.Discarded(DiscardReason.QUEUE_FULL));
		stop(this.instance);
		this.proxy.restore();
		start();
		flush();
		eventually(() -> assertThat(notices()).isOne());
		eventually(() -> assertThat(this.directory.resolve("slot-0/notice-owed")).doesNotExist());
	}

	@Test
	void fullSpoolNamesASlowDatabase() {
		Broadcaster broadcaster = start("fastbus.spool.max-size=4KB", "fastbus.queue.max-wait=20ms");
		this.proxy.silence();
		broadcaster.broadcast("orders", new byte[3000]);
		assertThat(rejection(() -> broadcaster.broadcast("orders", new byte[3000]))).hasMessageContaining("slower");
	}

	@Test
	void callersWaitForRoomAndTheCapHolds() {
		Broadcaster broadcaster = start("fastbus.spool.max-size=4KB", "fastbus.queue.max-wait=30s",
				"fastbus.batch.linger=9s");
		for (String text : texts(500)) {
			broadcaster.broadcast("orders", text);
			assertThat(status().size()).isLessThanOrEqualTo(4096);
		}
		flush();
		assertThat(stored()).isEqualTo(texts(500));
	}

	@Test
	void interruptedCallerDamagesNothingAndKeepsItsFlag() {
		Broadcaster broadcaster = start("fastbus.spool.fsync=always");
		String large = "x".repeat(70_000);
		try {
			Thread.currentThread().interrupt();
			List.of("a", large, "b").forEach((text) -> broadcaster.broadcast("orders", text));
		}
		finally {
			assertThat(Thread.interrupted()).isTrue();
		}
		flush();
		assertThat(stored()).containsExactly("a", large, "b");
	}

	@Test
	void slotOrphanedLaterIsDrainedButALockedOneIsLeftAlone() throws IOException {
		try (FaultProxy other = FaultProxy.start(PostgresServer.shared().port())) {
			Broadcaster doomed = start();
			TestInstance first = this.instance;
			cutOff();
			doomed.broadcast("orders", "orphan");
			start("spring.datasource.url=" + this.database.url(other.port())).broadcast("orders", "own");
			flush();
			assertThat(stored()).containsExactly("own");
			stop(first);
			eventually(() -> assertThat(stored()).containsExactly("own", "orphan"));
			assertThat(this.instance.count("messages.recovered")).isOne();
			eventually(() -> {
				Slot slot = Slot.tryLock(this.directory.resolve("slot-0"), Disk.LOCAL);
				assertThat(slot).isNotNull();
				slot.unlock();
			});
			stop(this.instance);
		}
		assertThat(TestSpools.segments(this.directory)).isEmpty();
	}

	@Test
	void filesArePrivate() throws IOException {
		assumeTrue(this.directory.getFileSystem().supportedFileAttributeViews().contains("posix"));
		leaveBehind(texts(1));
		try (Stream<Path> files = Files.walk(this.directory)) {
			assertThat(files.skip(1)).hasSize(6)
				.allSatisfy((file) -> assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
					.endsWith("------"));
		}
	}

	@ParameterizedTest
	@CsvSource({ "directory,' '", "directory,'target/spool '", "max-size,10B", "fsync,sometimes", "fsync-interval,0",
			"scan-interval,-1s" })
	void badSettingNamesItsProperty(String name, String value) {
		assertThatThrownBy(() -> start("fastbus.spool." + name + "=" + value))
			.hasStackTraceContaining("fastbus.spool." + name);
	}

	@Test
	void unusableDirectoryStopsStartUp() throws IOException {
		Path file = Files.createFile(this.directory.resolve("file"));
		assertThatThrownBy(() -> start("fastbus.spool.directory=" + file))
			.hasStackTraceContaining("Cannot use fastbus.spool.directory");
	}

	private static BroadcastRejectedException rejection(Runnable call) {
		return assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(call::run).actual();
	}

}
