package dev.fastbus.retention;

import org.jspecify.annotations.Nullable;

/**
 * What a bus takes on disk, and why that may be more than its limits keep.
 *
 * @param diskBytes the size of all its files
 * @param retainedBytes the size of the log, as {@code max-size} counts it
 * @param heldBytes what has been trimmed and can't be reused because of an old snapshot
 * @param holder whose snapshot that is, if any bytes are held
 */
public record DiskUse(long diskBytes, long retainedBytes, long heldBytes, @Nullable String holder) {

}
