package dev.fastbus.store;

import org.jspecify.annotations.Nullable;

/**
 * The log's answer to a fence.
 *
 * @param generation the generation for the writer's next attempts
 * @param lastStored the writer's last stored batch, even if it has been trimmed since, or
 * {@code null} if there never was one
 */
public record Fence(long generation, AppendResult.@Nullable Stored lastStored) {
}
