package dev.fastbus.broadcast;

import java.time.Duration;

import dev.fastbus.DeliveryMode;
import dev.fastbus.DiscardReason;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import static org.assertj.core.api.Assertions.assertThat;

class WritePolicyTests {

	private static final Backoff BACKOFF = new Backoff(Duration.ofMillis(50), Duration.ofSeconds(5));

	@ParameterizedTest
	@CsvSource(textBlock = """
			SYNC,               TRANSIENT,  1,    WRITE_FAILED
			SYNC,               PERMANENT,  1,    PERMANENT_ERROR
			REPORT_AND_DISCARD, UNANSWERED, 1,    WRITE_FAILED
			RETRY,              TRANSIENT,  2,
			RETRY,              UNANSWERED, 2,
			RETRY,              TRANSIENT,  3,    RETRIES_EXHAUSTED
			RETRY,              PERMANENT,  1,    PERMANENT_ERROR
			STORE_AND_FORWARD,  PERMANENT,  1000,
			""")
	void givesUpAsTheModeSays(DeliveryMode mode, LogException.Kind failure, int attempts, DiscardReason reason) {
		WritePolicy policy = new WritePolicy(mode, new BroadcastSettings.Retry(3, Duration.ofMinutes(1), BACKOFF),
				false);
		assertThat(policy.giveUp(failure, attempts)).isEqualTo(reason);
	}

	@ParameterizedTest
	@CsvSource({ "1, 0, 25", "1, 1, 50", "3, 1, 200", "8, 0, 2500", "2147483647, 1, 5000" })
	void backoffDoublesUpToItsMaximum(int failures, double jitter, long millis) {
		assertThat(BACKOFF.after(failures, jitter)).hasMillis(millis);
	}

}
