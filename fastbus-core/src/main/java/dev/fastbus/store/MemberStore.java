package dev.fastbus.store;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * The instances that run on a bus. Every time is by the store's clock, and no call takes
 * a sequence number or the log's lock. A member that the store loses is back after its
 * next renewal, so writes need not be durable.
 * <p>
 * A member <em>lapses</em> when its lease ends, or when the clock has jumped back past
 * its last renewal. It is then no longer listed, but stays until somebody removes it.
 */
public interface MemberStore {

	/** The most lapsed members that one renewal reports. */
	int MAX_LAPSED = 100;

	/**
	 * Adds a member or renews its lease, also if it has lapsed.
	 * @param report what it says of itself
	 * @param deadline when to give up
	 * @return what it has to know of the others
	 */
	Renewal renew(Report report, Deadline deadline);

	/**
	 * Lists the members that have not lapsed.
	 * @param deadline when to give up
	 * @return the list
	 */
	Roster list(Deadline deadline);

	/**
	 * Removes a member.
	 * @param id its id
	 * @param renewedAt if given, it is kept unless this is still its last renewal
	 * @param deadline when to give up
	 */
	void remove(UUID id, @Nullable Instant renewedAt, Deadline deadline);

	/**
	 * What never changes about a member.
	 *
	 * @param id its id
	 * @param application the name of its application
	 * @param version the version of that
	 * @param host the name of its host
	 * @param startedAt when it started, to the millisecond
	 */
	record Profile(UUID id, String application, String version, String host, Instant startedAt) {
	}

	/**
	 * What a member says of itself.
	 *
	 * @param profile who it is
	 * @param lease how long it counts from now; zero makes it lapse
	 * @param handled how far its slowest listener is, or {@code null} for the head
	 * @param will its will, if it has one
	 */
	record Report(Profile profile, Duration lease, @Nullable Position handled, @Nullable Will will) {
	}

	/**
	 * An internal channel on which a member may die with messages unsent. The log has all
	 * that it sent until the earlier of the two times.
	 *
	 * @param channel the channel, which is to get a gap if the member lapses
	 * @param unsentFor how long before the renewal that was
	 * @param sentThrough when that was, if known, which holds even for a renewal that was
	 * long on its way
	 */
	record Will(String channel, Duration unsentFor, @Nullable Instant sentThrough) {
	}

	/**
	 * The answer to a renewal.
	 *
	 * @param now when it took effect
	 * @param lag the log entries after what the member has handled
	 * @param members how many have not lapsed
	 * @param overdue of the others with the same will, lapsed or not, the most by which
	 * something may have been unsent for longer than their lease; else zero
	 * @param lapsed some of those that have lapsed
	 */
	record Renewal(Instant now, long lag, int members, Duration overdue, List<Lapsed> lapsed) {
	}

	/**
	 * A member that has lapsed.
	 *
	 * @param id its id
	 * @param renewedAt its last renewal
	 * @param will the channel of its will, if it has one
	 */
	record Lapsed(UUID id, Instant renewedAt, @Nullable String will) {
	}

	/**
	 * The members at one moment.
	 *
	 * @param now that moment
	 * @param members the members, in any order
	 */
	record Roster(Instant now, List<Entry> members) {
	}

	/**
	 * A member as of its last renewal.
	 *
	 * @param profile who it is
	 * @param expiresAt when its lease ends
	 * @param handled how far its slowest listener was
	 * @param lag the log entries after that
	 */
	record Entry(Profile profile, Instant expiresAt, Position handled, long lag) {
	}

}
