package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class AbsencesTests {

	private int second;

	private final Absences absences = new Absences(() -> Duration.ofSeconds(this.second).toNanos());

	@Test
	void onlyAnUnbrokenRunOfMissesIsBelieved() {
		assertThat(believedAt(0, 2, 4)).isEmpty();
		this.absences.found(7);
		assertThat(believedAt(5, 7, 20, 22, 24, 25)).containsExactly(25);
	}

	private List<Integer> believedAt(int... seconds) {
		return IntStream.of(seconds).filter((second) -> {
			this.second = second;
			return this.absences.missed(7);
		}).boxed().toList();
	}

}
