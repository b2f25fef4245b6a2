package dev.fastbus.cache;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

import org.junit.jupiter.api.Test;

import org.springframework.cache.concurrent.ConcurrentMapCache;

import static org.assertj.core.api.Assertions.assertThat;

class RecentMissesTests {

	private static final long NOW = 1_000;

	private final AtomicLong nanos = new AtomicLong();

	private final RecentMisses misses = new RecentMisses(this.nanos::get);

	private final LocalCache cache = new LocalCache(new ConcurrentMapCache("prices"), new EvictionTimes());

	@Test
	void missThatFoundNoRoomCountsForAWholeMinuteAndNotForEver() {
		missMany(0, 1);
		pass(Duration.ofSeconds(59));
		this.misses.note(this.cache, "slow", 2);
		missMany(1_000, 3);

		pass(Duration.ofSeconds(59));
		assertThat(this.misses.take(this.cache, "slow", NOW)).isLessThanOrEqualTo(2);
		pass(Duration.ofMinutes(2));
		assertThat(this.misses.take(this.cache, "slow", NOW)).isEqualTo(NOW);
	}

	private void missMany(int firstKey, long time) {
		for (int key = firstKey; key < firstKey + 300; key++) {
			this.misses.note(this.cache, key, time);
		}
	}

	private void pass(Duration time) {
		this.nanos.addAndGet(time.toNanos());
	}

}
