package dev.fastbus.cluster;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

import dev.fastbus.Cluster;
import dev.fastbus.FastbusException;
import dev.fastbus.Member;
import dev.fastbus.Position;
import dev.fastbus.Subscription;
import dev.fastbus.broadcast.InternalOutbox;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.receive.Freshness;
import dev.fastbus.receive.Progress;
import dev.fastbus.staging.StagingOutbox;
import dev.fastbus.store.LogException;
import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Store;
import dev.fastbus.support.Arguments;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.MonotonicClock;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Cluster} of a bus.
 */
public final class DefaultCluster implements Cluster {

	// Even a caller that won't wait for the members has to learn who they are.
	private static final Duration LEAST_CALL_TIMEOUT = Duration.ofSeconds(1);

	private final Store store;

	private final Membership membership;

	private final Progress progress;

	private final Sending sending;

	private final Duration callTimeout;

	public DefaultCluster(Store store, Membership membership, Progress progress, Sending sending,
			ClusterSettings settings) {
		this.store = store;
		this.membership = membership;
		this.progress = progress;
		this.sending = sending;
		this.callTimeout = settings.callTimeout();
	}

	@Override
	public Member self() {
		return this.membership.self();
	}

	@Override
	public List<Member> members() {
		return members(Deadline.after(this.callTimeout));
	}

	public List<Member> members(Deadline deadline) {
		return asking("read the members", () -> MemberView.oldestFirst(this.store.members().list(deadline).members()));
	}

	@Override
	public Position mark(Duration timeout) {
		Deadline deadline = Deadline.after(Arguments.require(timeout, "timeout"));
		if (this.sending.transactions().isHolding()) {
			throw new FastbusException("Cannot mark what this thread has sent: its transaction holds messages or "
					+ "evictions until it commits. Take the mark after the transaction.");
		}
		StagingOutbox staging = this.sending.staging();
		if (this.sending.outboxes().flush(deadline).pending() > 0 || !this.sending.internal().awaitSent(deadline)
				|| (staging != null && !staging.awaitInternalMoved(deadline))) {
			throw new FastbusException("Cannot mark what this thread has sent: "
					+ (Thread.currentThread().isInterrupted() ? "it was interrupted."
							: "some of it is still on its way after " + timeout.toMillis() + "ms."));
		}
		return asking("read the head of the log", () -> this.store.log().range(oneCall(deadline)).head());
	}

	@Override
	public boolean awaitHandledHere(Position position, Duration timeout) {
		return this.progress.await(position, beginWait(position, timeout));
	}

	@Override
	public List<Member> awaitHandledEverywhere(Position position, Duration timeout) {
		Deadline deadline = beginWait(position, timeout);
		RollCall call = asking("read the members",
				() -> new RollCall(this.store.members(), this.progress, position, oneCall(deadline)));
		if (!call.isComplete() && !deadline.hasPassed()) {
			this.sending.internal()
				.send(new LogMessage(Membership.QUESTIONS.toString(), new byte[0], Map.of(), LogMessage.NEVER),
						(outcome) -> {
						});
			this.membership.asked(call.sequence());
		}
		return call.await(deadline, () -> oneCall(deadline));
	}

	/**
	 * Begins to track how fresh this instance's view of an internal channel is, and has
	 * the other instances' views get a gap if this one lapses. One channel of a bus can
	 * be tracked.
	 * @param channel the channel
	 * @param subscription its subscription, which has just been opened
	 * @param interval how often the answer must be able to move
	 * @return a moment such that the subscription has handled all that transactions
	 * staged before it, and all that members sent a lease before it, or else a gap
	 */
	public Freshness track(InternalChannel channel, Subscription subscription, Duration interval) {
		this.membership.setWill(channel.name(), interval);
		StagingOutbox staging = this.sending.staging();
		return this.progress.freshnessOf(subscription,
				() -> (staging != null) ? MonotonicClock.earlier(staging.movedAsOf(), this.membership.othersSentAsOf())
						: this.membership.othersSentAsOf());
	}

	private Deadline beginWait(Position position, Duration timeout) {
		Arguments.require(position, "position");
		if (this.progress.isHandlerThread()) {
			throw new FastbusException("A listener cannot wait for listeners, since it may be waiting for itself");
		}
		return Deadline.after(Arguments.require(timeout, "timeout"));
	}

	private Deadline oneCall(Deadline deadline) {
		return Deadline.after(this.callTimeout)
			.earlier((deadline.remaining().compareTo(LEAST_CALL_TIMEOUT) > 0) ? deadline
					: Deadline.after(LEAST_CALL_TIMEOUT));
	}

	private static <T> T asking(String action, Supplier<T> request) {
		try {
			return request.get();
		}
		catch (LogException ex) {
			throw new FastbusException("Could not " + action + ": " + ex.getMessage(), ex);
		}
	}

	/**
	 * Everywhere that something sent can be on its way.
	 *
	 * @param transactions holds it until a commit
	 * @param outboxes the application's messages
	 * @param internal fastbus's own
	 * @param staging moves what transactions have committed, if the store can stage
	 */
	public record Sending(Transactions transactions, Outboxes outboxes, InternalOutbox internal,
			@Nullable StagingOutbox staging) {
	}

}
