package dev.fastbus.retention;

import java.time.Duration;

import dev.fastbus.store.StoredLimits;

/**
 * What one instance says about retention.
 *
 * @param limits the limits that it sets
 * @param trimInterval the pause between automatic trims
 * @param automatic whether it trims in the background
 * @param indexInterval the pause between updates of the index of channels
 */
public record RetentionSettings(StoredLimits limits, Duration trimInterval, boolean automatic, Duration indexInterval) {

}
