package dev.fastbus.store;

import org.jspecify.annotations.Nullable;

/**
 * A last sequence that must hold for an append to be stored.
 *
 * @param channel the channel whose last retained message counts (0 if it has none), or
 * {@code null} for the log's head
 * @param sequence the expected value
 */
public record Expectation(@Nullable String channel, long sequence) {
}
