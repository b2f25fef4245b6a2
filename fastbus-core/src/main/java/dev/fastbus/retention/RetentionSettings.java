package dev.fastbus.retention;

import java.time.Duration;

import dev.fastbus.BusSetting;
import org.jspecify.annotations.Nullable;

/**
 * What one instance says about retention.
 *
 * @param maxAge how long messages are kept, {@link BusSetting#ANY_AGE}, or {@code null}
 * if it doesn't say
 * @param maxBytes how much the log may hold, {@link BusSetting#ANY_SIZE}, or {@code null}
 * if it doesn't say
 * @param trimInterval the pause between automatic trims
 * @param automatic whether it trims in the background
 */
public record RetentionSettings(@Nullable Duration maxAge, @Nullable Long maxBytes, Duration trimInterval,
		boolean automatic) {

}
