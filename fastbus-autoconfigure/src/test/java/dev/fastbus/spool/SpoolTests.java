package dev.fastbus.spool;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

import dev.fastbus.BusSetting.Fsync;
import dev.fastbus.DiscardReason;
import dev.fastbus.FastbusException;
import dev.fastbus.Outcome;
import dev.fastbus.Position;
import dev.fastbus.Receipt;
import dev.fastbus.ReceiptTimeoutException;
import dev.fastbus.broadcast.BatchSource;
import dev.fastbus.broadcast.BroadcastObserver;
import dev.fastbus.broadcast.Outbox.Drain;
import dev.fastbus.broadcast.ReceiptCallbacks;
import dev.fastbus.broadcast.Settlement;
import dev.fastbus.broadcast.Unit;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogMessage;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.Threads;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

class SpoolTests {

	@TempDir
	Path directory;

	@Test
	void whatAWriterThatIsLeftBehindHasTakenIsNotDeferredTwice() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 256 * 1024, true)) {
			bare.append(TestSpools.unit("taken"));
			assertThat(bare.source.take(TestSpools.BATCH, Deadline.after(TIMEOUT)).units()).hasSize(1);
			bare.append(TestSpools.unit("waiting"));
			bare.append(TestSpools.unit("waiting"));
			bare.spool.close();

			bare.source.abandon();

			// The writer counts the first when it wakes.
			assertThat(bare.deferred).hasValue(2);
		}
	}

	@Test
	void noAcknowledgementIsDroppedWhenItComesTheMomentARecordAppears() throws Exception {
		int count = 200_000;
		try (BareSpool bare = new BareSpool(this.directory, 256 * 1024, true)) {
			CompletableFuture<Void> acknowledger = CompletableFuture.runAsync(() -> {
				for (long ticket = 0; ticket < count && !bare.spool.isClosed();) {
					BatchSource.Slice slice = bare.source.take(TestSpools.BATCH, Deadline.after(TIMEOUT));
					if (slice != null) {
						Outcome stored = new Outcome.Stored(Position.of(ticket + 1, 1), false);
						ticket += slice.units().size();
						bare.source.settle(slice.units(), new Settlement(stored, null));
					}
				}
			}, (task) -> Threads.create("acknowledger", task).start());
			List<Receipt> receipts = new ArrayList<>();
			for (int ticket = 1; ticket <= count; ticket++) {
				if (ticket % 64 == 0) {
					// With the acknowledger idle, the next record is all that it waits
					// for.
					assertThat(bare.spool.beginFlush().await(Deadline.after(TIMEOUT))).isZero();
				}
				receipts.add(bare.append(TestSpools.unit("m")));
			}
			acknowledger.get(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
			assertThat(bare.spool.beginFlush().await(Deadline.after(Duration.ZERO))).isZero();
			assertThat(receipts.stream()
				.mapToLong((each) -> ((Outcome.Stored) each.await(Duration.ZERO)).sequence())
				.toArray()).isEqualTo(LongStream.rangeClosed(1, count).toArray());
		}
	}

	@Test
	void callbackOfADroppedReceiptStillRuns() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, true)) {
			Receipt receipt = bare.append(TestSpools.unit("first"));
			CompletableFuture<Outcome> outcome = receipt.outcome().toCompletableFuture();
			WeakReference<Receipt> dropped = new WeakReference<>(receipt);
			receipt = null;
			for (int i = 0; i < 1000; i++) {
				bare.append(TestSpools.unit("later"));
			}
			await().atMost(TIMEOUT).until(() -> {
				System.gc();
				return dropped.get() == null;
			});
			bare.drain();
			assertThat(outcome).succeedsWithin(TIMEOUT).isInstanceOf(Outcome.Stored.class);
		}
	}

	@Test
	void waitThatTimedOutLeavesNothingBehindAndSparesOtherWatchers() {
		ReceiptRegistry receipts = new ReceiptRegistry(new ReceiptCallbacks());
		Receipt dropped = receipts.issue(1);
		Receipt watched = receipts.issue(2);
		CompletableFuture<Outcome> outcome = watched.outcome().toCompletableFuture();
		for (Receipt receipt : List.of(dropped, watched)) {
			assertThatThrownBy(() -> receipt.await(Duration.ZERO)).isInstanceOf(ReceiptTimeoutException.class);
		}
		assertThat(receipts.watchedCount()).isOne();
		receipts.settle(1, 2, new Settlement(new Outcome.Deferred(), null));
		assertThat(outcome).succeedsWithin(TIMEOUT).isEqualTo(dropped.await(Duration.ZERO));
	}

	@Test
	void batchIsBoundedByTheHeapThatItTakes() throws Exception {
		Map<String, String> headers = new HashMap<>();
		IntStream.range(0, 50).forEach((i) -> headers.put("h" + i, ""));
		Unit unit = new Unit(List.of(new LogMessage("c", new byte[1], headers, LogMessage.NEVER)), false,
				Unit.Conditions.NONE);
		try (BareSpool bare = new BareSpool(this.directory, 8 << 20, true)) {
			for (int i = 0; i < 4000; i++) {
				bare.append(unit);
			}
			assertThat(bare.drain()).hasSize(4000);
			assertThat(bare.heaviestBatch).isBetween(2L << 20, 4L << 20);
		}
	}

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void lossNoticeFollowsWhatWasSpooledBeforeIt(boolean restart) {
		AtomicBoolean away = new AtomicBoolean(true);
		List<String> stored = new CopyOnWriteArrayList<>();
		LogAppender log = new TestSpools.NoLog() {
			@Override
			public AppendResult append(Append append, Deadline deadline) {
				if (away.get()) {
					return super.append(append, deadline);
				}
				stored.addAll((append.notice() != null) ? List.of("gap")
						: Collections.nCopies((int) (append.lastTicket() - append.firstTicket() + 1), "message"));
				return new AppendResult.Stored(append.firstTicket(), append.lastTicket(), Position.of(1, 1));
			}
		};
		SpoolOutbox outbox = new SpoolOutbox(new SpoolSettings(this.directory, 1 << 20, Fsync.NEVER, TIMEOUT, TIMEOUT),
				TestSpools.context(log, BroadcastObserver.NONE, Duration.ZERO), TestSpools.BUS);
		outbox.start();
		try {
			outbox.accept(TestSpools.unit("1"));
			outbox.accept(TestSpools.unit("2"));
			outbox.acceptAndDiscard(TestSpools.unit("3"), DiscardReason.QUEUE_FULL, new FastbusException("full"));
			if (restart) {
				stop(outbox);
				outbox.start();
			}
			outbox.accept(TestSpools.unit("4"));
			away.set(false);
			SpoolTestCase.eventually(() -> assertThat(stored).hasSize(4));
			assertThat(stored).containsExactly("message", "message", "gap", "message");
			assertThat(this.directory.resolve("slot-0/notice-owed")).doesNotExist();
		}
		finally {
			stop(outbox);
		}
	}

	@Test
	void lossesBeyondTheBoundShareOneNoticeAtTheLastOfTheirPlaces() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 8 << 20, true)) {
			for (int i = 0; i < HeldLosses.MAX_PLACES + 50; i++) {
				bare.append(TestSpools.unit("m"));
				bare.source.heldLosses().add(TestSpools.unit("lost"));
			}
			bare.append(TestSpools.unit("after"));
			assertThat(bare.drain()).hasSize(HeldLosses.MAX_PLACES + 51);
			assertThat(bare.batches).isEqualTo(HeldLosses.MAX_PLACES + 2);
		}
	}

	private static void stop(SpoolOutbox outbox) {
		outbox.close(new Drain(Deadline.after(Duration.ZERO), Deadline.after(TIMEOUT)));
		outbox.finish();
	}

	@Test
	void interruptsAtAnyMomentDamageNothing() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 4 << 20, true)) {
			Thread caller = Thread.currentThread();
			AtomicBoolean done = new AtomicBoolean();
			Thread interrupter = Threads.create("interrupter", () -> {
				while (!done.get()) {
					caller.interrupt();
					LockSupport.parkNanos(200_000);
				}
			});
			String large = "x".repeat(600_000);
			interrupter.start();
			try {
				for (int i = 0; i < 50; i++) {
					bare.append(TestSpools.unit(large + i));
					assertThat(TestSpools.texts(bare.drain())).containsExactly(large + i);
				}
			}
			finally {
				done.set(true);
				Threads.join(interrupter, Deadline.after(TIMEOUT));
				Thread.interrupted();
			}
		}
	}

	@Test
	void concurrentCallersShareAnFsyncThatBeganAfterTheirAppend() throws Exception {
		try (BareSpool bare = new BareSpool(this.directory, 1 << 20, true)) {
			AtomicInteger fsyncs = new AtomicInteger();
			CompletableFuture<Void> release = new CompletableFuture<>();
			Syncer syncer = new Syncer(bare.spool, (file) -> {
				fsyncs.incrementAndGet();
				release.join();
			});
			List<Thread> callers = new ArrayList<>();
			for (int i = 0; i < 5; i++) {
				bare.append(TestSpools.unit("m"));
				Thread caller = Threads.create("caller", syncer::syncQuietly);
				caller.start();
				callers.add(caller);
				SpoolTestCase.eventually(() -> assertThat(caller.getState()).isEqualTo(Thread.State.WAITING));
			}
			release.complete(null);
			assertThat(callers).allMatch((caller) -> Threads.join(caller, Deadline.after(TIMEOUT)));
			assertThat(fsyncs).hasValue(2);
		}
	}

	@ParameterizedTest
	@EnumSource(Fsync.class)
	void fsyncFollowsItsSettingAndItsFailureShows(Fsync fsync) {
		SpoolSettings settings = new SpoolSettings(this.directory, 1 << 20, fsync, Duration.ofMillis(5), TIMEOUT);
		SpoolOutbox outbox = new SpoolOutbox(settings,
				TestSpools.context(new TestSpools.NoLog(), BroadcastObserver.NONE, Duration.ZERO), TestSpools.BUS,
				(file) -> {
					throw new IOException("Input/output error");
				});
		outbox.start();
		try {
			if (fsync == Fsync.ALWAYS) {
				assertThatThrownBy(() -> outbox.accept(TestSpools.unit("m")))
					.isExactlyInstanceOf(FastbusException.class)
					.hasMessageContainingAll("was accepted", "Input/output error");
			}
			else {
				outbox.accept(TestSpools.unit("m"));
			}
			assertThat(outbox.spoolStatus().pending()).isOne();
			SpoolTestCase.eventually(
					() -> assertThat(outbox.spoolStatus().diskFailure() == null).isEqualTo(fsync == Fsync.NEVER));
		}
		finally {
			outbox.close(new Drain(Deadline.after(Duration.ZERO), Deadline.after(TIMEOUT)));
			outbox.finish();
		}
	}

}
