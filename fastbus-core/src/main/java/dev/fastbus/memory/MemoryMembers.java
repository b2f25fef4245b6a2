package dev.fastbus.memory;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;

import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberTable;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The members of a {@link MemoryLog}, which share its outages.
 */
final class MemoryMembers implements MemberStore {

	private final MemoryLog log;

	private final MemberTable table = new MemberTable(List.of());

	MemoryMembers(MemoryLog log) {
		this.log = log;
	}

	@Override
	public synchronized Renewal renew(Report report, Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.table.renew(report, this.log.head(), this.log.steadyTime(), Duration.ZERO);
	}

	@Override
	public synchronized Roster list(Deadline deadline) {
		this.log.requireUsable(deadline);
		return this.table.list(this.log.steadyTime());
	}

	@Override
	public synchronized void remove(UUID id, @Nullable Instant renewedAt, Deadline deadline) {
		this.log.requireUsable(deadline);
		this.table.remove(id, renewedAt);
	}

}
