package dev.fastbus.receive;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.HistoryException;
import dev.fastbus.HistoryException.Reason;
import dev.fastbus.Replay;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.receive.HistoryFixture.Events;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import static dev.fastbus.StartPosition.after;
import static dev.fastbus.StartPosition.earliest;
import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.HistoryContract.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

class HistoryFaultTests {

	@Test
	void replayRidesOutTenRestarts() {
		try (PostgresServer server = PostgresServer.builder().start();
				TestInstance instance = TestInstance.on(TestLogs.migrated(server)).start()) {
			List<String> texts = IntStream.rangeClosed(1, 11).mapToObj(String::valueOf).toList();
			texts.forEach((text) -> new HistoryFixture(instance).storeFullPage("a=" + text));
			// The server comes back only while the replay is already asking for its next
			// page.
			CompletableFuture<?>[] starting = { CompletableFuture.completedFuture(null) };
			Events events = new Events((text) -> {
				starting[0].join();
				if (!text.equals("11")) {
					server.stop();
					starting[0] = CompletableFuture.runAsync(server::start);
				}
			});

			replay(instance).run(events);

			assertThat(events.seen()).isEqualTo(texts);
		}
	}

	@Test
	void outagePastTheBoundThrowsAndTheReplayCanBeResumed() {
		try (TestDatabase database = TestLogs.migrated(PostgresServer.shared());
				FaultProxy proxy = FaultProxy.start(PostgresServer.shared().port());
				TestInstance instance = TestInstance.on(database, proxy.port())
					.with("fastbus.history.retry-timeout=200ms")
					.start()) {
			new HistoryFixture(instance).storeFullPage("a=1");
			new HistoryFixture(instance).store("a=2");
			Replay replay = replay(instance);
			Events events = Events.after("1", proxy::refuse);

			assertThatExceptionOfType(HistoryException.class).isThrownBy(() -> replay.run(events))
				.withMessageContaining("fastbus.history.retry-timeout")
				.matches((ex) -> ex.reason() == Reason.UNAVAILABLE);
			proxy.restore();
			instance.bean(BroadcastHistory.class).replay("a", after(replay.position().orElseThrow())).run(events);

			assertThat(events.seen()).containsExactly("1", "2");
		}
	}

	// The replay is at 2 and its head is 4. A restore keeps some entries, and others
	// follow.
	@ParameterizedTest
	@CsvSource({ "2, 0", "2, 2", "2, 5", "0, 5" })
	void restoreUnderAReplayThrows(int kept, int rewritten) {
		try (TestDatabase database = TestLogs.migrated(PostgresServer.shared());
				TestInstance instance = TestInstance.on(database).start()) {
			HistoryFixture log = new HistoryFixture(instance);
			log.storeFullPage("a=1");
			log.store("a=3", "a=4");
			Events events = Events.after("1", () -> {
				database.execute("DELETE FROM fastbus_log.batch WHERE last_sequence > " + kept);
				IntStream.range(0, rewritten).forEach((i) -> log.store("a=new"));
			});

			assertFails(Reason.LOG_RESET, () -> replay(instance).run(events));
			assertThat(events.seen()).containsExactly("1");
		}
	}

	@Test
	void cancellingEndsAQueryAndLeavesNoInterrupt() throws SQLException {
		assertThat(endBlockedQuery((replay, thread) -> replay.cancel())).as("interrupted").isFalse();
	}

	@Test
	void interruptingEndsAQueryAndKeepsTheInterrupt() throws SQLException {
		assertThat(endBlockedQuery((replay, thread) -> thread.interrupt())).as("interrupted").isTrue();
	}

	private static boolean endBlockedQuery(BiConsumer<Replay, Thread> end) throws SQLException {
		try (TestDatabase database = TestLogs.migrated(PostgresServer.shared());
				TestInstance instance = TestInstance.on(database).with("fastbus.history.read-timeout=1h").start();
				Connection blocker = database.connect();
				Statement statement = blocker.createStatement()) {
			blocker.setAutoCommit(false);
			statement.execute("LOCK TABLE fastbus_log.batch");
			Replay replay = replay(instance);
			AtomicBoolean interrupted = new AtomicBoolean();
			CompletableFuture<Reason> reason = new CompletableFuture<>();
			Thread thread = new Thread(() -> {
				try {
					replay.run(new Events());
				}
				catch (HistoryException ex) {
					interrupted.set(Thread.interrupted());
					reason.complete(ex.reason());
				}
			});
			thread.start();
			await().atMost(TIMEOUT)
				.until(() -> database.queryLong("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
						+ " AND datname = current_database() AND query LIKE '%range()%'") > 0);

			end.accept(replay, thread);

			assertThat(reason).succeedsWithin(TIMEOUT).isEqualTo(Reason.CANCELLED);
			return interrupted.get();
		}
	}

	private static Replay replay(TestInstance instance) {
		return instance.bean(BroadcastHistory.class).replay("a", earliest());
	}

}
