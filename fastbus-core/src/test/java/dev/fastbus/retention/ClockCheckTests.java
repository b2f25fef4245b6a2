package dev.fastbus.retention;

import java.time.Duration;
import java.time.Instant;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class ClockCheckTests {

	private static final Duration YEAR = Duration.ofDays(365);

	private Instant now = Instant.parse("2026-01-01T00:00:00Z");

	private final ClockCheck check = new ClockCheck(() -> this.now);

	@Test
	void differenceThatLastsIsBelievedAfterAnHour() {
		assertThat(errorAfter(0, YEAR)).isEqualTo(YEAR);
		assertThat(errorAfter(59, YEAR)).isEqualTo(YEAR);
		assertThat(errorAfter(2, YEAR)).isZero();
		assertThat(errorAfter(1, YEAR.multipliedBy(2))).isEqualTo(YEAR);
	}

	@Test
	void clocksThatAgreeAreBelievedAtOnceAndEndTheDoubt() {
		assertThat(errorAfter(0, YEAR.negated())).isEqualTo(YEAR.negated());
		assertThat(errorAfter(1, Duration.ofSeconds(5))).isZero();
		assertThat(errorAfter(120, YEAR.negated())).isNegative();
	}

	private Duration errorAfter(int minutes, Duration lead) {
		this.now = this.now.plus(Duration.ofMinutes(minutes));
		return this.check.error(this.now.plus(lead));
	}

}
