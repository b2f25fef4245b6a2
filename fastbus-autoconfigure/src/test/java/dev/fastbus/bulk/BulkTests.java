package dev.fastbus.bulk;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;
import org.springframework.transaction.support.TransactionTemplate;

import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Broadcaster;
import dev.fastbus.Bulk;
import dev.fastbus.BulkClosedException;
import dev.fastbus.BulkHaltedException;
import dev.fastbus.BulkOptions;
import dev.fastbus.BulkProgress;
import dev.fastbus.BulkResult;
import dev.fastbus.BulkTimeoutException;
import dev.fastbus.DeliveryMode;
import dev.fastbus.EmptyBulkException;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Receipt;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.awaitility.Awaitility.await;

class BulkTests extends BulkFixture {

	private static final BulkOptions ONE_AT_A_TIME = BulkOptions.haltOnFailure()
		.withMaxPending(1, 1)
		.withMaxStall(Duration.ofHours(1));

	@Test
	void commitGivesTheCountAndTheFirstAndLastSequence() {
		Broadcaster broadcaster = start();
		broadcaster.broadcast("other", "0").await(TIMEOUT);
		Bulk bulk = broadcaster.openBulk(BulkOptions.haltOnFailure().withMaxPending(100, 1_000_000));
		for (int i = 1; i < 1_000; i++) {
			BulkProgress progress = bulk.add("rows", Integer.toString(i));
			assertThat(progress.index()).isEqualTo(i);
			assertThat(progress.allStoredThrough()).isBetween(i - 100L, i - 1L);
		}

		BulkResult result = bulk.commit(OutgoingMessage.of("rows", "1000"));

		assertThat(List.of(result.count(), result.stored(), result.allStoredThrough())).containsOnly(1_000L);
		assertThat(result.firstSequence()).hasValue(2);
		assertThat(result.lastSequence()).hasValue(1_001);
		assertThat(texts()).isEqualTo(numbers(0, 1_000));
		assertThatExceptionOfType(BulkClosedException.class).isThrownBy(() -> bulk.add("rows", "late"));
		assertThatExceptionOfType(BulkClosedException.class).isThrownBy(bulk::commit);
	}

	@Test
	void misuseIsRefusedByType() {
		Broadcaster broadcaster = start("fastbus.bulk.max-open=1", "fastbus.queue.max-wait=20ms");
		assertThatIllegalArgumentException().isThrownBy(() -> broadcaster.withMode(DeliveryMode.SYNC).openBulk())
			.withMessageContaining("sync");
		assertThatIllegalArgumentException().isThrownBy(() -> BulkOptions.haltOnFailure().withMaxPending(0, 1));
		Bulk bulk = broadcaster.withMode(DeliveryMode.RETRY).openBulk();

		assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(broadcaster::openBulk)
			.withMessageContaining("fastbus.bulk.max-open");
		assertThatIllegalArgumentException().isThrownBy(() -> bulk.add("", "no channel"));
		assertThatExceptionOfType(EmptyBulkException.class).isThrownBy(bulk::commit);
		assertThat(instance().count("messages.rejected", "reason", "invalid")).isOne();
	}

	@Test
	void closeWithoutCommitStoresWhatWasAddedAndEndsTheWriter() {
		Broadcaster broadcaster = start("fastbus.bulk.max-open=1", "fastbus.queue.max-wait=30s");
		for (String text : numbers(1, 20)) {
			try (Bulk bulk = broadcaster.openBulk()) {
				bulk.add("rows", text);
			}
		}

		assertThat(texts()).isEqualTo(numbers(1, 20));
		await().atMost(TIMEOUT)
			.until(() -> Thread.getAllStackTraces()
				.keySet()
				.stream()
				.noneMatch((thread) -> thread.getName().startsWith("fastbus-writer-bulk")));
	}

	@Test
	void rollbackDoesNotTakeABulkBack() {
		Broadcaster broadcaster = start();

		instance().bean(TransactionTemplate.class).executeWithoutResult((transaction) -> {
			broadcaster.openBulk().commit(OutgoingMessage.of("rows", "1"));
			transaction.setRollbackOnly();
		});

		assertThat(texts()).containsExactly("1");
	}

	@Test
	void stallEndsInATypedTimeoutAndTheBulkStaysUsable() {
		Broadcaster broadcaster = start();
		Bulk bulk = broadcaster.openBulk(ONE_AT_A_TIME.withMaxStall(Duration.ofMillis(30)));
		this.proxy.refuse();
		bulk.add("rows", "1");

		assertThatExceptionOfType(BulkTimeoutException.class).isThrownBy(() -> bulk.add("rows", "2"));
		assertThat(broadcaster.flush(Duration.ZERO).pending()).isOne();
		assertThat(instance().pending(DeliveryMode.RETRY)).isOne();

		this.proxy.restore();
		assertThat(broadcaster.flush(TIMEOUT).pending()).isZero();
		assertThat(bulk.commit(OutgoingMessage.of("rows", "2")).count()).isEqualTo(2);
		assertThat(texts()).containsExactly("1", "2");
	}

	@Test
	void stalledAddWakesOnClose() {
		Bulk bulk = start().openBulk(ONE_AT_A_TIME);
		this.proxy.refuse();
		bulk.add("rows", "1");
		Future<?> stalled = whenWaiting(() -> bulk.add("rows", "2"));

		CompletableFuture<Void> closing = CompletableFuture.runAsync(bulk::close);

		assertFailsWith(stalled, BulkClosedException.class);
		this.proxy.restore();
		assertThat(closing).succeedsWithin(TIMEOUT);
		assertThat(texts()).containsExactly("1");
	}

	@Test
	void stalledAddWakesOnFailure() {
		Bulk bulk = start().openBulk(ONE_AT_A_TIME);
		refuseChannel("bad");
		this.proxy.refuse();
		bulk.add("bad", "1");
		Future<?> stalled = whenWaiting(() -> bulk.add("rows", "2"));

		this.proxy.restore();

		assertFailsWith(stalled, BulkHaltedException.class);
		assertThat(texts()).isEmpty();
	}

	@Test
	void shutdownWakesAStalledAddAndReportsWhatIsLeft() {
		Broadcaster broadcaster = start("fastbus.shutdown-timeout=200ms");
		Bulk bulk = broadcaster.openBulk(ONE_AT_A_TIME);
		this.proxy.refuse();
		bulk.add("rows", "1");
		Future<?> stalled = whenWaiting(() -> bulk.add("rows", "2"));

		instance().context().stop();

		assertFailsWith(stalled, BroadcastRejectedException.class);
		assertThatExceptionOfType(BulkHaltedException.class).isThrownBy(bulk::commit);
		assertThatExceptionOfType(BroadcastRejectedException.class).isThrownBy(broadcaster::openBulk);
		instance().awaitFailures(1);
		this.proxy.restore();
		instance().context().start();
		assertThat(broadcaster.openBulk().commit(OutgoingMessage.of("rows", "3")).stored()).isOne();
	}

	@Test
	void bulksTakeTurnsOnOneConnectionAndLeaveTheOthersFree() throws SQLException {
		Broadcaster broadcaster = start();
		List<Bulk> bulks = Stream.generate(broadcaster::openBulk).limit(8).toList();
		Receipt ordinary;
		try (Connection blocker = this.database.connect(); Statement statement = blocker.createStatement()) {
			blocker.setAutoCommit(false);
			statement.execute("SELECT FROM fastbus_log.bus FOR UPDATE");
			bulks.forEach((bulk) -> bulk.add("rows", "bulk"));
			awaitLockWaiters(1);
			ordinary = broadcaster.broadcast("other", "ordinary");
			awaitLockWaiters(2);
		}

		bulks.forEach(Bulk::commit);

		assertThat(ordinary.await(TIMEOUT)).isInstanceOfSatisfying(Outcome.Stored.class,
				(stored) -> assertThat(stored.sequence()).isLessThanOrEqualTo(2));
		assertThat(texts()).hasSize(9);
	}

	private void awaitLockWaiters(int count) {
		await().atMost(TIMEOUT)
			.until(() -> this.database.queryLong("SELECT count(*) FROM pg_stat_activity "
					+ "WHERE datname = current_database() AND wait_event_type = 'Lock'") == count);
	}

	private static void assertFailsWith(Future<?> call, Class<? extends Throwable> type) {
		assertThat(call).failsWithin(TIMEOUT).withThrowableOfType(ExecutionException.class).withCauseInstanceOf(type);
	}

}
