package dev.fastbus.retention;

import java.time.Duration;
import java.util.stream.LongStream;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class TrimPaceTests {

	@Test
	void largeTrimsShortenThePauseAndSmallOnesLetItGrowBack() {
		TrimPace pace = new TrimPace(Duration.ofMinutes(1));

		assertThat(LongStream.of(0, 128, 512, 128, 4096, 0, 1, 0, 0, 0, 0, 0)
			.map((megabytes) -> pace.after(megabytes << 20).toSeconds()))
			.containsExactly(60L, 60L, 15L, 15L, 1L, 2L, 4L, 8L, 16L, 32L, 60L, 60L);
	}

	@Test
	void intervalUnderASecondIsKept() {
		Duration interval = Duration.ofMillis(100);

		assertThat(new TrimPace(interval).after(1L << 32)).isEqualTo(interval);
	}

}
