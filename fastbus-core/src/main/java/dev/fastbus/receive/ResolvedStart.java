package dev.fastbus.receive;

import java.time.Instant;
import java.util.OptionalLong;

import dev.fastbus.Gap;
import dev.fastbus.Position;
import dev.fastbus.StartPosition;
import dev.fastbus.store.LogRange;
import dev.fastbus.store.LogReader;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * A {@link StartPosition} fixed against the log.
 *
 * @param position the position to deliver after
 * @param head a recent head of the log
 * @param gap a gap to deliver first, or {@code null}
 * @param notBefore entries stored earlier are passed over
 */
record ResolvedStart(Position position, Position head, @Nullable Gap gap, Instant notBefore) {

	static ResolvedStart after(Position position, Position head) {
		return new ResolvedStart(position, head, null, Instant.MIN);
	}

	static ResolvedStart resolve(StartPosition start, LogReader log, Deadline deadline) {
		Instant time = start.time().orElse(null);
		if (time != null) {
			LogReader.Seek seek = log.seek(time, deadline);
			Gap gap = seek.expired() ? new Gap(Gap.Reason.EXPIRED, OptionalLong.empty(), seek.position()) : null;
			return new ResolvedStart(seek.position(), log.range(deadline).head(), gap, time);
		}
		LogRange range = log.range(deadline);
		Position edge = start.equals(StartPosition.earliest()) ? range.floor() : range.head();
		return after(start.position().orElse(edge), range.head());
	}

}
