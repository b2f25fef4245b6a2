package dev.fastbus.cluster;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Collectors;

import dev.fastbus.Member;
import dev.fastbus.Position;
import dev.fastbus.receive.Progress;
import dev.fastbus.store.LogException;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberStore.Entry;
import dev.fastbus.store.MemberStore.Roster;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;

/**
 * One wait for the members to pass a position. Each says how far it is when it renews its
 * lease, so the answers take no sequence numbers.
 */
final class RollCall {

	private static final Duration LONGEST_PAUSE = Duration.ofMillis(100);

	private final MemberStore store;

	private final Progress progress;

	private final Position target;

	private final Map<UUID, Entry> waiting = new HashMap<>();

	private final Map<Position, Boolean> passed = new HashMap<>();

	// The last list, unless the store has failed since.
	private @Nullable Roster previous;

	/**
	 * Reads the members.
	 * @throws LogException if it can't
	 */
	RollCall(MemberStore store, Progress progress, Position position, Deadline deadline) {
		this.store = store;
		this.progress = progress;
		this.target = progress.reachable(position, deadline);
		Roster roster = store.list(deadline);
		this.previous = roster;
		for (Entry member : roster.members()) {
			if (!hasPassed(member, deadline)) {
				this.waiting.put(member.profile().id(), member);
			}
		}
	}

	boolean isComplete() {
		return this.waiting.isEmpty();
	}

	long sequence() {
		return this.target.sequence();
	}

	/**
	 * Waits for the members.
	 * @param deadline when to give up
	 * @param oneCall gives the deadline of a call to the store
	 * @return those that have not confirmed
	 */
	List<Member> await(Deadline deadline, Supplier<Deadline> oneCall) {
		long start = System.nanoTime();
		while (!isComplete() && !deadline.hasPassed() && !Thread.currentThread().isInterrupted()) {
			LockSupport.parkNanos(deadline.earlier(Deadline.after(Polling.pauseAfter(start)))
				.earlier(Deadline.after(LONGEST_PAUSE))
				.remainingNanos());
			try {
				poll(oneCall.get());
			}
			catch (LogException ignored) {
				// Whoever is not heard from stays in the list.
			}
		}
		return MemberView.oldestFirst(this.waiting.values());
	}

	void poll(Deadline deadline) {
		Roster before = this.previous;
		this.previous = null;
		Roster roster = this.store.list(deadline);
		this.previous = roster;
		// A crash can take members with it, and a clock that jumps back makes them lapse.
		if (before != null && !roster.now().isBefore(before.now())) {
			forgetThoseThatLeft(before, roster);
		}
		for (Entry member : roster.members()) {
			this.waiting.computeIfPresent(member.profile().id(),
					(id, known) -> hasPassed(member, deadline) ? null : member);
		}
	}

	// One that goes from one list to the next, within its lease, has left.
	private void forgetThoseThatLeft(Roster before, Roster roster) {
		Set<UUID> listed = roster.members().stream().map((member) -> member.profile().id()).collect(Collectors.toSet());
		for (Entry member : before.members()) {
			if (!listed.contains(member.profile().id()) && roster.now().isBefore(member.expiresAt())) {
				this.waiting.remove(member.profile().id());
			}
		}
	}

	private boolean hasPassed(Entry member, Deadline deadline) {
		return member.handled().sequence() >= this.target.sequence() && this.passed.computeIfAbsent(member.handled(),
				(handled) -> this.progress.hasPassed(handled, this.target, deadline));
	}

}
