package dev.fastbus.memory;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

import dev.fastbus.store.LogMessage;
import dev.fastbus.store.LogTrimmer.Limits;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class BatchesTests {

	private static final Instant TODAY = Instant.parse("2026-01-01T00:00:00Z");

	private Instant now = TODAY;

	private final Batches batches = new Batches(() -> this.now);

	@Test
	void agesGoOnAfterTheClockWasAheadForOneBatch() {
		this.now = TODAY.plus(Duration.ofDays(365));
		this.batches.add(List.of(message("c", "ahead")), null);
		this.now = TODAY;
		assertThat(this.batches.add(List.of(message("c", "after")), null).timestamp()).isBefore(TODAY.plusSeconds(1));

		this.now = TODAY.plus(Duration.ofDays(2));
		assertThat(this.batches.trim(new Limits(Duration.ofDays(1), Long.MAX_VALUE, 0)).entries()).isEqualTo(2);
	}

	private static LogMessage message(String channel, String text) {
		return new LogMessage(channel, text.getBytes(StandardCharsets.UTF_8), Map.of(), LogMessage.NEVER);
	}

}
