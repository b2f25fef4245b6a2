package dev.fastbus.spool;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastFailure;
import dev.fastbus.BroadcastRetention;
import dev.fastbus.DiscardReason;
import dev.fastbus.Outcome;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.Position;
import dev.fastbus.TestInstance;
import dev.fastbus.postgres.TestLogs;
import dev.fastbus.support.Deadline;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

class KillTests extends SpoolTestCase {

	@BeforeEach
	void migrate() {
		TestLogs.open(this.database).close();
	}

	@Test
	void everyCallThatReturnedIsStoredOnceAndInOrder() throws Exception {
		killAtRandomMoments(6);
	}

	@Test
	@Tag("slow")
	@Timeout(600)
	void everyCallThatReturnedSurvivesManyKills() throws Exception {
		killAtRandomMoments(60);
	}

	private void killAtRandomMoments(int rounds) throws Exception {
		Random random = new Random(5);
		long[] returned = new long[rounds];
		for (int round = 0; round < rounds; round++) {
			boolean up = round % 3 != 1;
			long before = head();
			setReachable(up);
			Process child = child(Sender.Scenario.STREAM, round, 64);
			long calls = 1 + random.nextInt(10_000);
			await().atMost(TIMEOUT)
				.pollInterval(Duration.ofMillis(1))
				.until(() -> Sender.returned(this.directory) >= calls && (!up || head() > before));
			kill(child);
			returned[round] = Sender.returned(this.directory);
		}
		setReachable(true);
		start();
		flush();
		List<String> stored = stored();
		int index = 0;
		for (int round = 0; round < rounds; round++) {
			long count = 0;
			while (index < stored.size() && stored.get(index).equals(round + ":" + count)) {
				index++;
				count++;
			}
			// The call that the kill cut short may have got in.
			assertThat(count).as("round %d", round).isBetween(returned[round], returned[round] + 1);
		}
		assertThat(index).isEqualTo(stored.size());
		assertThat(this.instance.failures()).isEmpty();
	}

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void killBetweenTheCommitAndItsNoteStoresNoSecondCopy(boolean trimmed) throws Exception {
		kill(child(Sender.Scenario.FREEZE_AFTER_COMMIT, 0, 64));
		if (trimmed) {
			try (TestInstance other = TestInstance.on(this.database).start()) {
				Position head = other.bus().store().log().range(Deadline.after(TIMEOUT)).head();
				assertThat(other.bean(BroadcastRetention.class).trimThrough(head)).isEqualTo(3);
			}
		}
		start();
		flush();
		assertThat(this.instance.count("messages.recovered")).isEqualTo(3);
		assertThat(head()).isEqualTo(3);
	}

	@Test
	void messageRefusedJustBeforeAKillIsReportedAndNeverStored() throws Exception {
		refusePoison();
		kill(child(Sender.Scenario.FREEZE_AT_REFUSAL, 0, 64));
		this.database.execute("ALTER TABLE fastbus_log.batch DROP CONSTRAINT no_poison");
		start();
		flush();
		assertThat(stored()).containsExactly("a", "b");
		BroadcastFailure failure = this.instance.awaitFailures(1).get(0);
		assertThat(failure.outcome()).isEqualTo(new Outcome.Discarded(DiscardReason.REFUSED));
		assertThat(failure.messages()).extracting(OutgoingMessage::payload).containsExactly("poison");
		assertThat(notices()).isOne();
	}

	@Test
	void noticeOwedAtAKillIsSentByTheNextProcess() throws Exception {
		refusePoison();
		kill(child(Sender.Scenario.FREEZE_BEFORE_NOTICE, 0, 64));
		assertThat(notices()).isZero();
		start();
		flush();
		assertThat(stored()).containsExactly("a", "b");
		eventually(() -> assertThat(notices()).isOne());
	}

	@Test
	void slotOfALiveProcessIsLeftAloneUntilItDies() throws Exception {
		Process child = child(Sender.Scenario.FREEZE_AFTER_COMMIT, 0, 64);
		start().broadcast("orders", "own");
		flush();
		assertThat(this.instance.count("messages.recovered")).isZero();
		kill(child);
		eventually(() -> assertThat(this.instance.count("messages.stored")).isEqualTo(4));
		assertThat(stored()).containsExactly("a", "poison", "b", "own");
	}

	@Test
	@Tag("slow")
	void backlogOfFourTimesTheHeapDrains() throws Exception {
		fillAndDrain(128, 32);
	}

	@Test
	@Tag("slow")
	@Timeout(600)
	void backlogOfAGigabyteDrainsInASmallHeap() throws Exception {
		fillAndDrain(1024, 128);
	}

	private void fillAndDrain(int megabytes, int heapMegabytes) throws Exception {
		long messages = megabytes * (1L << 20) / 256;
		setReachable(false);
		long start = System.nanoTime();
		kill(child(Sender.Scenario.FILL, messages, heapMegabytes));
		long filled = System.nanoTime();
		assertThat(head()).isZero();
		setReachable(true);
		kill(child(Sender.Scenario.DRAIN, 0, heapMegabytes));
		LoggerFactory.getLogger(KillTests.class)
			.info("{} messages spooled in {}ms and drained in {}ms", messages, (filled - start) / 1_000_000,
					(System.nanoTime() - filled) / 1_000_000);
		assertThat(head()).isEqualTo(messages);
		assertThat(this.database.queryLong(
				"SELECT count(*) FROM fastbus_log.batch " + "WHERE substring(body FOR 8) <> int8send(first_sequence)"))
			.isZero();
		assertThat(TestSpools.segments(this.directory)).isEmpty();
	}

	private Process child(Sender.Scenario scenario, long number, int heapMegabytes) throws IOException {
		return Sender.start(scenario, this.directory, this.database.url(this.proxy.port()), this.database, number,
				heapMegabytes);
	}

	private void setReachable(boolean reachable) {
		if (reachable) {
			this.proxy.restore();
		}
		else {
			cutOff();
		}
	}

	private long head() {
		return this.database.queryLong("SELECT sequence FROM fastbus_log.head");
	}

	private static void kill(Process child) throws InterruptedException {
		assertThat(child.isAlive()).isTrue();
		// Through the handle, which unlike the process leaves the child's input open.
		child.toHandle().destroyForcibly();
		assertThat(child.waitFor(TIMEOUT.toSeconds(), TimeUnit.SECONDS)).isTrue();
	}

}
