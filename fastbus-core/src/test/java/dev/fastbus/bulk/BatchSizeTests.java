package dev.fastbus.bulk;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class BatchSizeTests {

	private final BatchSize size = new BatchSize(1_000);

	@Test
	void doublesUpToTheLimitWhileWritesAreQuick() {
		assertThat(writeFullBatches(6, 5)).containsExactly(64, 128, 256, 512, 1_000, 1_000);
	}

	@Test
	void growsOverALinkThatIsSlowForEverySize() {
		assertThat(writeFullBatches(6, 400)).endsWith(1_000);
	}

	@Test
	void halvesWhileWritesAreSlowAndThenProbesAgain() {
		writeFullBatches(6, 5);

		assertThat(writeFullBatches(6, 300)).containsExactly(500, 250, 125, 62, 32, 64);
	}

	@Test
	void growsOnlyAfterAFullBatch() {
		this.size.written(10, 1);

		assertThat(this.size.messages()).isEqualTo(BatchSize.LEAST);
	}

	@Test
	void neverExceedsATinyLimit() {
		BatchSize tiny = new BatchSize(3);
		tiny.shrink(3);

		assertThat(tiny.messages()).isEqualTo(3);
	}

	private List<Integer> writeFullBatches(int batches, long millis) {
		List<Integer> sizes = new ArrayList<>();
		for (int i = 0; i < batches; i++) {
			this.size.written(this.size.messages(), Duration.ofMillis(millis).toNanos());
			sizes.add(this.size.messages());
		}
		return sizes;
	}

}
