package dev.fastbus.receive;

import java.util.Map;

import dev.fastbus.store.LogMessage;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class KeysTests {

	// The check value of CRC-32C. Saved positions depend on the hash.
	private static final long HASH_OF_DIGITS = 0xE3069283L;

	@Test
	void hashIsThatOfTheKeyOrElseOfTheChannel() {
		assertThat(Keys.hash(message("orders", Map.of("fastbus-key", "123456789")))).isEqualTo(HASH_OF_DIGITS);
		assertThat(Keys.hash(message("123456789", Map.of()))).isEqualTo(HASH_OF_DIGITS);
		assertThat(Keys.partition(HASH_OF_DIGITS, 12)).isEqualTo(3);
	}

	private static LogMessage message(String channel, Map<String, String> headers) {
		return new LogMessage(channel, new byte[0], headers, LogMessage.NEVER);
	}

}
