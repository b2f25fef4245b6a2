package dev.fastbus.receive;

import java.nio.charset.StandardCharsets;
import java.util.zip.CRC32C;

import dev.fastbus.store.LogMessage;

/**
 * Maps keys to partitions: the CRC-32C of the key's UTF-8, modulo their number. Saved
 * positions depend on it, so it can never change.
 */
final class Keys {

	private static final String HEADER = "fastbus-key";

	private Keys() {
	}

	static long hash(LogMessage message) {
		CRC32C crc = new CRC32C();
		crc.update(message.headers().getOrDefault(HEADER, message.channel()).getBytes(StandardCharsets.UTF_8));
		return crc.getValue();
	}

	static int partition(long hash, int partitions) {
		return (int) (hash % partitions);
	}

}
