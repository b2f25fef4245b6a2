package dev.fastbus.receive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Gap;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.TestInstance;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * A handler that records messages as their text, and gaps as {@code EXPIRED:3}.
 */
public class Inbox implements BroadcastHandler {

	private final List<String> entries = new ArrayList<>();

	private final CountDownLatch gate = new CountDownLatch(1);

	private volatile String blockOn;

	public static ConditionFactory eventually() {
		return Awaitility.await()
			.atMost(TestInstance.TIMEOUT)
			.pollDelay(Duration.ZERO)
			.pollInterval(Duration.ofMillis(5))
			.pollInSameThread()
			.dontCatchUncaughtExceptions();
	}

	public static void pass(CountDownLatch latch) {
		try {
			assertThat(latch.await(2 * TestInstance.TIMEOUT.toSeconds(), TimeUnit.SECONDS)).isTrue();
		}
		catch (InterruptedException ex) {
			throw new IllegalStateException(ex);
		}
	}

	/** Makes the call for an entry block, once recorded, until {@link #release()}. */
	public Inbox blockingOn(String entry) {
		this.blockOn = entry;
		return this;
	}

	public void release() {
		this.gate.countDown();
	}

	@Override
	public void onMessage(ReceivedMessage message) {
		add(message.text().strip());
	}

	@Override
	public void onGap(Gap gap) {
		add(gap.reason() + (gap.missed().isPresent() ? ":" + gap.missed().getAsLong() : ""));
	}

	public void add(String entry) {
		synchronized (this.entries) {
			this.entries.add(entry);
		}
		if (entry.equals(this.blockOn)) {
			pass(this.gate);
		}
	}

	public List<String> entries() {
		synchronized (this.entries) {
			return List.copyOf(this.entries);
		}
	}

	/** Waits for that many entries, and checks that they are exactly these. */
	public void expect(String... expected) {
		expect(List.of(expected));
	}

	public void expect(List<String> expected) {
		// Setting up a wait is costly when a test has a thousand inboxes.
		if (entries().size() < expected.size()) {
			eventually().untilAsserted(() -> assertThat(entries()).hasSizeGreaterThanOrEqualTo(expected.size()));
		}
		assertThat(entries()).isEqualTo(expected);
	}

}
