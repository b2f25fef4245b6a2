package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogHistory;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.Page;
import dev.fastbus.store.Store;
import dev.fastbus.store.StoredLimits;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.Test;

import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.readAfter;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.awaitility.Awaitility.await;

/**
 * Starting and stopping, the log's identity, and the rules that all calls share.
 */
abstract class LifecycleContract extends PartContract {

	@Test
	void restartKeepsEverythingAndRepeatedStepsDoNothing() {
		Position head = send("a");
		String id = store().identity().id(soon());
		StoredLimits limits = new StoredLimits(Duration.ofDays(30), null, null);
		store().trimmer().storeLimits(limits, soon());

		store().stop();
		store().stop();
		start(store());
		start(store());

		assertThat(store().whyNotReady()).isEmpty();
		assertThat(store().log().range(soon()).head()).isEqualTo(head);
		assertThat(store().identity().id(soon())).isEqualTo(id);
		assertThat(store().trimmer().storedLimits(soon())).isEqualTo(limits);
		assertThat(send("b").sequence()).isEqualTo(2);
	}

	@Test
	void stopEndsEveryThread() {
		store().stop();
		Set<Thread> before = Thread.getAllStackTraces().keySet();
		start(store());
		LogReader.Watch watch = store().log().watch(() -> {
		});
		try (watch) {
			send("a");
			store().stop();

			await().untilAsserted(() -> assertThat(Thread.getAllStackTraces().keySet())
				.filteredOn((thread) -> !before.contains(thread))
				.map(Thread::getName)
				.noneMatch((name) -> name.startsWith("fastbus-")));
		}
	}

	@Test
	void twoLogsShareNothing() {
		Position mine = send("a");
		store().trimmer().storeLimits(new StoredLimits(Duration.ofDays(30), 1L, null), soon());
		try (Store other = suite().createStore()) {
			start(other);
			LogFixtures.store(other.log(), message("a", "other"));

			assertThat(other.identity().id(soon())).isNotEqualTo(store().identity().id(soon())).hasLineCount(1);
			assertThat(other.identity().address()).satisfiesAnyOf((address) -> assertThat(address).isNull(),
					(address) -> assertThat(address).isNotEqualTo(store().identity().address()));
			assertThat(readAfter(other.log(), mine).continuity()).isEqualTo(Page.Continuity.RESET);
			assertThat(texts(other.log())).containsExactly("other");
			assertThat(other.trimmer().storedLimits(soon())).isEqualTo(StoredLimits.UNSET);
		}
	}

	@Test
	void callPastItsDeadlineHasNoEffect() {
		assertEveryPartRefuses(Deadline.after(Duration.ZERO));

		assertThat(texts(store().log())).isEmpty();
	}

	@Test
	void interruptedCallHasNoEffectAndKeepsTheFlag() {
		Thread.currentThread().interrupt();
		try {
			assertEveryPartRefuses(soon());
		}
		finally {
			assertThat(Thread.interrupted()).isTrue();
		}

		assertThat(texts(store().log())).isEmpty();
	}

	private void assertEveryPartRefuses(Deadline deadline) {
		List<Runnable> calls = List.of(
				() -> store().log().append(batch(UUID.randomUUID(), 0, 1, message("a", "x")), deadline),
				() -> store().log().range(deadline),
				() -> store().history().latest(new LogHistory.Query(ChannelPattern.ALL, null, 1, 1), deadline),
				() -> store().trimmer().storedLimits(deadline), () -> store().durable().list(deadline));
		for (Runnable call : calls) {
			assertThatExceptionOfType(LogException.class).isThrownBy(call::run)
				.extracting(LogException::kind)
				.isEqualTo(LogException.Kind.TRANSIENT);
		}
	}

	private static void start(Store store) {
		store.start((event) -> {
		});
	}

}
