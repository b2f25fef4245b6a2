package dev.fastbus.spool;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;

/**
 * What the spool holds and what ails it.
 *
 * @param size the bytes of segments in this process's slot
 * @param maxSize the cap on that size
 * @param orphanedSize the bytes of segments in dead processes' slots that this one drains
 * @param pending how many messages in all those slots have no outcome yet
 * @param oldestAge how long ago the oldest was accepted, or zero
 * @param pausedBy why messages wait and can't be forwarded, or {@code null}
 * @param diskFailure why the last write or fsync failed, or {@code null} if it worked
 * @param damagedFiles the files that were set aside, until an operator removes them
 * @param refusedSlots the slots that are left untouched as unreadable or as another
 * bus's, each with the reason
 */
public record SpoolStatus(long size, long maxSize, long orphanedSize, long pending, Duration oldestAge,
		@Nullable Throwable pausedBy, @Nullable Throwable diskFailure, List<Path> damagedFiles,
		Map<Path, String> refusedSlots) {

	public boolean isPaused() {
		return this.pausedBy != null;
	}

}
