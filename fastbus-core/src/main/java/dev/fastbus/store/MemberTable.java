package dev.fastbus.store;

import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.BinaryOperator;

import dev.fastbus.Position;
import dev.fastbus.store.MemberStore.Entry;
import dev.fastbus.store.MemberStore.Lapsed;
import dev.fastbus.store.MemberStore.Renewal;
import dev.fastbus.store.MemberStore.Report;
import dev.fastbus.store.MemberStore.Roster;
import dev.fastbus.store.MemberStore.Will;
import org.jspecify.annotations.Nullable;

/**
 * All members as a single value, with the rules of {@link MemberStore} for changing it.
 * Not thread-safe.
 */
public final class MemberTable {

	// Instances that read the store's clock from afar differ a little.
	private static final Duration CLOCK_TOLERANCE = Duration.ofSeconds(1);

	private final Map<UUID, Row> rows = new LinkedHashMap<>();

	public MemberTable(List<Row> rows) {
		rows.forEach((row) -> this.rows.put(row.entry().profile().id(), row));
	}

	public List<Row> rows() {
		return List.copyOf(this.rows.values());
	}

	/**
	 * Adds a member or renews its lease.
	 * @param report what it says of itself
	 * @param head the head of the log
	 * @param now a time that the store's clock has reached
	 * @param doubt how far past that the clock may be
	 * @return what it has to know of the others
	 */
	public Renewal renew(Report report, Position head, Instant now, Duration doubt) {
		Position handled = Objects.requireNonNullElse(report.handled(), head);
		Entry entry = new Entry(report.profile(), now.plus(report.lease()), handled,
				Math.max(0, head.sequence() - handled.sequence()));
		Will will = report.will();
		String channel = (will != null) ? will.channel() : null;
		this.rows.remove(report.profile().id());
		Duration overdue = this.rows.values()
			.stream()
			.filter((other) -> channel != null && channel.equals(other.will()))
			.map((other) -> Duration.between(other.due(), now).plus(doubt))
			.reduce(Duration.ZERO, BinaryOperator.maxBy(Comparator.naturalOrder()));
		this.rows.put(report.profile().id(), new Row(entry, now, channel, sentThrough(will, now).plus(report.lease())));
		List<Lapsed> lapsed = this.rows.values()
			.stream()
			.filter((row) -> !row.isLive(now))
			.limit(MemberStore.MAX_LAPSED)
			.map((row) -> new Lapsed(row.entry().profile().id(), row.renewedAt(), row.will()))
			.toList();
		return new Renewal(now, entry.lag(), list(now).members().size(), overdue, lapsed);
	}

	private static Instant sentThrough(@Nullable Will will, Instant now) {
		if (will == null) {
			return now;
		}
		Instant byAge = now.minus(will.unsentFor());
		return (will.sentThrough() != null && will.sentThrough().isBefore(byAge)) ? will.sentThrough() : byAge;
	}

	public Roster list(Instant now) {
		return new Roster(now, this.rows.values().stream().filter((row) -> row.isLive(now)).map(Row::entry).toList());
	}

	public void remove(UUID id, @Nullable Instant renewedAt) {
		this.rows.computeIfPresent(id,
				(key, row) -> (renewedAt == null || renewedAt.equals(row.renewedAt())) ? null : row);
	}

	/** A lease also ends when the clock has jumped back past its beginning. */
	static boolean isRunning(Instant renewedAt, Instant expiresAt, Instant now) {
		return now.isBefore(expiresAt) && now.plus(CLOCK_TOLERANCE).isAfter(renewedAt);
	}

	/**
	 * One member.
	 *
	 * @param entry how it is listed
	 * @param renewedAt its last renewal
	 * @param will the channel of its will, if it has one
	 * @param due when what it has not sent will have been unsent for a lease
	 */
	public record Row(Entry entry, Instant renewedAt, @Nullable String will, Instant due) {

		private boolean isLive(Instant now) {
			return isRunning(this.renewedAt, this.entry.expiresAt(), now);
		}

	}

}
