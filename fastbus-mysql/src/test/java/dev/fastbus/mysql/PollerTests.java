package dev.fastbus.mysql;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import dev.fastbus.store.LogReader;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class PollerTests {

	private long now;

	private final Poller poller = new Poller(() -> this.now);

	private final List<Long> hints = new ArrayList<>();

	private final LogReader.Watch watch = this.poller.watch(() -> this.hints.add(this.now / 1_000_000));

	@Test
	void quietLogIsLeftToTheReadersOwnInterval() {
		runUntilAsleep();

		assertThat(this.hints).isEmpty();
	}

	@Test
	void trafficQuickensPollingWhichThenSlowsAndEnds() {
		this.poller.sawTraffic();
		runUntilAsleep();

		assertThat(this.hints).startsWith(2L, 4L, 6L, 8L, 10L, 12L, 15L).hasSizeLessThan(30);
		assertThat(this.hints.get(this.hints.size() - 1)).isBetween(1000L, 1250L);
	}

	@Test
	void ownAppendIsHintedAtOnceAndOnlyToThoseWhoWatch() {
		this.poller.appended();
		runUntilAsleep();
		this.watch.close();
		this.poller.sawTraffic();
		runUntilAsleep();

		assertThat(this.hints).containsExactly(0L);
	}

	private void runUntilAsleep() {
		for (Duration pause = this.poller.step(); pause.toHours() == 0; pause = this.poller.step()) {
			this.now += pause.toNanos();
		}
	}

}
