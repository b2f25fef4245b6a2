package dev.fastbus.broadcast;

import java.sql.Connection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.BroadcastHandler;
import dev.fastbus.Broadcaster;
import dev.fastbus.Gap;
import dev.fastbus.Outcome;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.testbed.Held;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class NoticeOrderTests extends BroadcastTestCase {

	private final List<String> received = new CopyOnWriteArrayList<>();

	@Test
	void gapForAFullQueueFollowsWhatWasAcceptedBeforeIt() throws Exception {
		Broadcaster broadcaster = listen("fastbus.mode=report-and-discard", "fastbus.queue.max-messages=3");
		try (Connection lock = lockLog()) {
			broadcaster.broadcast("prices", "1");
			awaitWriterAtLock();
			List.of("2", "3", "4").forEach((version) -> broadcaster.broadcast("prices", version));
		}
		broadcaster.flush(TIMEOUT);
		broadcaster.broadcast("prices", "5");
		assertReceived("1", "2", "3", "gap", "5");
	}

	@Test
	void gapsOfOneBacklogEachKeepTheirPlace() throws Exception {
		Broadcaster broadcaster = listen("fastbus.mode=report-and-discard", "fastbus.queue.max-size=10B");
		try (Connection lock = lockLog()) {
			broadcaster.broadcast("prices", "1");
			awaitWriterAtLock();
			List.of("2", "0123456789", "3", "4", "0123456789", "5")
				.forEach((version) -> broadcaster.broadcast("prices", version));
		}
		assertReceived("1", "2", "gap", "3", "4", "gap", "5");
	}

	@Test
	void gapWaitsUntilAMessageInDoubtCanNoLongerArrive() throws Exception {
		Broadcaster broadcaster = listen("fastbus.mode=report-and-discard", "fastbus.write-timeout=1s");
		Held late = this.proxy.holdNext(APPEND);
		try (Connection lock = lockLog()) {
			assertThat(broadcaster.broadcast("prices", "1").await(TIMEOUT)).isInstanceOf(Outcome.InDoubt.class);
		}
		assertReceived("gap");
		late.release();
		assertThat(stored()).isEmpty();
	}

	private Broadcaster listen(String... properties) {
		Broadcaster broadcaster = start(properties);
		this.instance.receiver().subscribe("prices", StartPosition.earliest(), new BroadcastHandler() {

			@Override
			public void onMessage(ReceivedMessage message) {
				NoticeOrderTests.this.received.add(message.text());
			}

			@Override
			public void onGap(Gap gap) {
				NoticeOrderTests.this.received.add("gap");
			}

		});
		return broadcaster;
	}

	private void assertReceived(String... expected) {
		eventually(() -> assertThat(this.received).hasSizeGreaterThanOrEqualTo(expected.length));
		assertThat(this.received).containsExactly(expected);
	}

}
