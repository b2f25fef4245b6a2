package dev.fastbus.cluster;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

import dev.fastbus.Outcome;
import dev.fastbus.broadcast.InternalOutbox;
import dev.fastbus.store.MemberStore;
import dev.fastbus.store.MemberStore.Lapsed;
import dev.fastbus.support.Deadline;

/**
 * Removes lapsed members, each only once the log has the gap that its will asks for. Any
 * member may do so, and a second gap does no harm. Not thread-safe.
 */
final class Sweeper {

	private final MemberStore store;

	private final InternalOutbox outbox;

	private final Runnable wake;

	private List<Lapsed> pending = List.of();

	private List<CompletableFuture<Outcome>> gaps = List.of();

	/**
	 * Creates a sweeper.
	 * @param wake asks for a call of {@link #finish}
	 */
	Sweeper(MemberStore store, InternalOutbox outbox, Runnable wake) {
		this.store = store;
		this.outbox = outbox;
		this.wake = wake;
	}

	/**
	 * Sends the gaps for lapsed members, unless earlier ones are still on their way.
	 */
	void begin(List<Lapsed> lapsed) {
		if (this.pending.isEmpty()) {
			this.gaps = lapsed.stream()
				.map(Lapsed::will)
				.filter(Objects::nonNull)
				.distinct()
				.map(this::sendGap)
				.toList();
			this.pending = lapsed;
		}
	}

	private CompletableFuture<Outcome> sendGap(String channel) {
		CompletableFuture<Outcome> settled = new CompletableFuture<>();
		this.outbox.send(InternalOutbox.gapOn(channel), (outcome) -> {
			settled.complete(outcome);
			this.wake.run();
		});
		return settled;
	}

	/**
	 * Removes those members if their gaps are stored. If not, a later renewal reports
	 * them again.
	 */
	void finish(Deadline deadline) {
		if (this.gaps.stream().allMatch(CompletableFuture::isDone)) {
			List<Lapsed> lapsed = this.pending;
			this.pending = List.of();
			if (this.gaps.stream().allMatch((gap) -> gap.join() instanceof Outcome.Stored)) {
				lapsed.forEach((member) -> this.store.remove(member.id(), member.renewedAt(), deadline));
			}
		}
	}

}
