package dev.fastbus.campaign.history;

import java.time.Duration;

/**
 * The values that workers cache. Each is written once, and names its key. A key's first
 * value is the key itself.
 */
public final class Prices {

	public static final int KEYS = 8;

	/** What the workers set {@code fastbus.cache.max-staleness} to. */
	public static final Duration MAX_STALENESS = Duration.ofMillis(500);

	private Prices() {
	}

	public static long value(int life, int number, int key) {
		return (((long) life << Integer.SIZE) + number) * KEYS + key;
	}

	public static int key(long value) {
		return (int) (value % KEYS);
	}

}
