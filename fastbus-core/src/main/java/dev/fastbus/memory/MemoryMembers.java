package dev.fastbus.memory;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.BinaryOperator;

import dev.fastbus.Position;
import dev.fastbus.store.MemberStore;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The members of a {@link MemoryLog}, which share its outages.
 */
final class MemoryMembers implements MemberStore {

	private final MemoryLog log;

	private final Map<UUID, Row> rows = new HashMap<>();

	private final Instant epoch = Instant.now();

	private final long epochNanos = System.nanoTime();

	MemoryMembers(MemoryLog log) {
		this.log = log;
	}

	@Override
	public synchronized Renewal renew(Report report, Deadline deadline) {
		this.log.requireUsable(deadline);
		Instant now = now();
		Position head = this.log.head();
		Position handled = Objects.requireNonNullElse(report.handled(), head);
		Entry entry = new Entry(report.profile(), now.plus(report.lease()), handled,
				Math.max(0, head.sequence() - handled.sequence()));
		Will will = report.will();
		String channel = (will != null) ? will.channel() : null;
		this.rows.remove(report.profile().id());
		Duration overdue = this.rows.values()
			.stream()
			.filter((other) -> channel != null && channel.equals(other.will()))
			.map((other) -> Duration.between(other.due(), now))
			.reduce(Duration.ZERO, BinaryOperator.maxBy(Comparator.naturalOrder()));
		this.rows.put(report.profile().id(), new Row(entry, now, channel, sentThrough(will, now).plus(report.lease())));
		List<Lapsed> lapsed = this.rows.values()
			.stream()
			.filter((row) -> !row.isLive(now))
			.limit(MAX_LAPSED)
			.map((row) -> new Lapsed(row.entry().profile().id(), row.renewedAt(), row.will()))
			.toList();
		return new Renewal(now, entry.lag(), live(now).size(), overdue, lapsed);
	}

	private static Instant sentThrough(@Nullable Will will, Instant now) {
		if (will == null) {
			return now;
		}
		Instant byAge = now.minus(will.unsentFor());
		return (will.sentThrough() != null && will.sentThrough().isBefore(byAge)) ? will.sentThrough() : byAge;
	}

	@Override
	public synchronized Roster list(Deadline deadline) {
		this.log.requireUsable(deadline);
		Instant now = now();
		return new Roster(now, live(now));
	}

	@Override
	public synchronized void remove(UUID id, @Nullable Instant renewedAt, Deadline deadline) {
		this.log.requireUsable(deadline);
		this.rows.computeIfPresent(id,
				(key, row) -> (renewedAt == null || renewedAt.equals(row.renewedAt())) ? null : row);
	}

	private List<Entry> live(Instant now) {
		return this.rows.values().stream().filter((row) -> row.isLive(now)).map(Row::entry).toList();
	}

	// A clock that never jumps.
	private Instant now() {
		return this.epoch.plusNanos(System.nanoTime() - this.epochNanos);
	}

	private record Row(Entry entry, Instant renewedAt, @Nullable String will, Instant due) {

		boolean isLive(Instant now) {
			return now.isBefore(this.entry.expiresAt());
		}

	}

}
