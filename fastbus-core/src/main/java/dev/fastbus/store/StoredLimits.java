package dev.fastbus.store;

import java.time.Duration;
import java.time.temporal.ChronoUnit;

import dev.fastbus.BusSetting;
import org.jspecify.annotations.Nullable;

/**
 * The retention limits that are kept with a bus. Each is set by itself, and is
 * {@code null} until somebody has.
 *
 * @param maxAge how long messages are kept, in whole milliseconds, or
 * {@link BusSetting#ANY_AGE}
 * @param maxBytes how much the log may hold, or {@link BusSetting#ANY_SIZE}
 * @param keepUnhandled whether age spares what a durable listener has yet to handle
 */
public record StoredLimits(@Nullable Duration maxAge, @Nullable Long maxBytes, @Nullable Boolean keepUnhandled) {

	/** Those of a new bus. */
	public static final StoredLimits UNSET = new StoredLimits(null, null, null);

	// Further back, a store's clock may not reach.
	private static final Duration LONGEST_AGE = Duration.ofDays(365_000);

	public StoredLimits {
		if (maxAge != null) {
			maxAge = (maxAge.compareTo(LONGEST_AGE) > 0) ? BusSetting.ANY_AGE : maxAge.truncatedTo(ChronoUnit.MILLIS);
		}
	}

	/**
	 * Fills in the limits that are not set.
	 * @param others where they come from
	 * @return the combined limits
	 */
	public StoredLimits or(StoredLimits others) {
		return new StoredLimits((this.maxAge != null) ? this.maxAge : others.maxAge,
				(this.maxBytes != null) ? this.maxBytes : others.maxBytes,
				(this.keepUnhandled != null) ? this.keepUnhandled : others.keepUnhandled);
	}

}
