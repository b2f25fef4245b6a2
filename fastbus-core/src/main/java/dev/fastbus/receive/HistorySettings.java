package dev.fastbus.receive;

import java.time.Duration;

/**
 * The limits of reading history.
 *
 * @param readTimeout the limit for one call to the log
 * @param retryTimeout how long one read may keep failing before its caller hears of it
 * @param maxLatestBytes the most bytes in one answer about latest messages
 */
public record HistorySettings(Duration readTimeout, Duration retryTimeout, long maxLatestBytes) {
}
