package dev.fastbus.cluster;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;

import dev.fastbus.Member;
import dev.fastbus.Position;
import dev.fastbus.broadcast.InternalOutbox;
import dev.fastbus.receive.Progress;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogException;
import dev.fastbus.store.MemberStore.Profile;
import dev.fastbus.store.MemberStore.Renewal;
import dev.fastbus.store.MemberStore.Report;
import dev.fastbus.store.MemberStore.Will;
import dev.fastbus.store.Store;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Ids;
import dev.fastbus.support.Loop;
import dev.fastbus.support.MonotonicClock;
import dev.fastbus.support.ThisProcess;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps this instance among the members. It renews its lease ten times a lease, and
 * sooner while another instance has asked how far it is.
 * <p>
 * A member with a <em>will</em> also says through when it has sent everything on that
 * internal channel. So the others with that will know that they lack nothing older than a
 * lease, or else since when they may.
 */
public final class Membership {

	/** Has every instance that reads the log report its progress promptly. */
	static final ChannelPattern QUESTIONS = ChannelPattern.internal("members");

	private static final Logger logger = LoggerFactory.getLogger(Membership.class);

	private static final int RENEWALS_PER_LEASE = 10;

	// Neither start-up nor shutdown should hang on an outage for this.
	private static final Duration BRIEFLY = Duration.ofSeconds(1);

	private final Store store;

	private final Progress progress;

	private final InternalOutbox outbox;

	private final ClusterSettings settings;

	private final FailureTracker failures = new FailureTracker("Renewing this instance's membership");

	private final AtomicReference<@Nullable Profile> profile = new AtomicReference<>();

	private volatile Duration interval;

	private volatile @Nullable String will;

	private volatile @Nullable Question question;

	private volatile @Nullable Renewed last;

	private volatile long othersSentAsOf = System.nanoTime();

	private volatile @Nullable Renewer renewer;

	public Membership(Store store, Progress progress, InternalOutbox outbox, ClusterSettings settings) {
		this.store = store;
		this.progress = progress;
		this.outbox = outbox;
		this.settings = settings;
		this.interval = settings.lease().dividedBy(RENEWALS_PER_LEASE);
		progress.overhear(QUESTIONS, this::asked);
	}

	/**
	 * Joins, once the instance's listeners have subscribed. A return proves that it is a
	 * member, unless the store is away. If it is one already it takes a new id, since a
	 * checkpoint may have been taken without a stop.
	 */
	public synchronized void join() {
		if (this.renewer != null) {
			leave();
		}
		Renewer renewer = new Renewer(profile());
		this.renewer = renewer;
		try {
			renewer.renewIfReady(Deadline.after(BRIEFLY));
		}
		catch (LogException ignored) {
			// The loop reports it, if it lasts.
		}
		renewer.loop.start();
	}

	/**
	 * Leaves at once. If internal messages are unsent it lapses instead, so that its will
	 * is carried out.
	 */
	public synchronized void leave() {
		Renewer renewer = this.renewer;
		if (renewer == null) {
			return;
		}
		this.renewer = null;
		renewer.loop.stop();
		// A renewal that is cut off could still arrive, and bring the member back.
		if (!renewer.loop.join(Deadline.after(BRIEFLY))) {
			renewer.loop.abort();
			renewer.loop.join(Deadline.after(BRIEFLY));
		}
		this.profile.set(null);
		this.last = null;
		this.failures.reset();
		try {
			if (this.will == null || this.outbox.awaitSent(Deadline.after(Duration.ZERO))) {
				this.store.members().remove(renewer.profile.id(), null, Deadline.after(BRIEFLY));
			}
			else {
				this.store.members().renew(report(renewer.profile, Duration.ZERO, null), Deadline.after(BRIEFLY));
			}
		}
		catch (LogException ex) {
			logger.debug("This instance stays a member until its lease ends: {}", ex.getMessage());
		}
	}

	/**
	 * Has a channel get a gap if this member lapses.
	 * @param channel an internal channel
	 * @param longestInterval how often {@link #othersSentAsOf()} must move at least
	 */
	void setWill(String channel, Duration longestInterval) {
		this.interval = (longestInterval.compareTo(this.interval) < 0) ? longestInterval : this.interval;
		this.will = channel;
		wake();
	}

	/**
	 * Returns a reading of the JVM's clock. What the others with the same will sent more
	 * than a lease before it is in the log, or a gap is.
	 */
	long othersSentAsOf() {
		return this.othersSentAsOf;
	}

	void asked(long sequence) {
		this.question = new Question(sequence, System.nanoTime());
		wake();
	}

	private void wake() {
		Renewer renewer = this.renewer;
		if (renewer != null) {
			renewer.loop.wake();
		}
	}

	public Member self() {
		Renewed last = this.last;
		return new MemberView(profile(), (last != null) ? last.renewal().lag() : 0);
	}

	/**
	 * Counts the members without asking the store.
	 * @return how many the last renewal found, or 0 if this one has lapsed since
	 */
	public int count() {
		Renewed last = this.last;
		return (last != null && System.nanoTime() - last.answeredAt() < this.settings.lease().toNanos())
				? last.renewal().members() : 0;
	}

	private Profile profile() {
		return Objects.requireNonNull(this.profile
			.updateAndGet((known) -> (known != null) ? known : new Profile(Ids.fresh(), this.settings.application(),
					this.settings.version(), ThisProcess.HOST, Instant.now().truncatedTo(ChronoUnit.MILLIS))));
	}

	private Report report(Profile profile, Duration lease, @Nullable Renewed last) {
		Position handled = this.progress.handled().orElse(null);
		String channel = this.will;
		if (channel == null) {
			return new Report(profile, lease, handled, null);
		}
		long sent = this.outbox.sentThrough();
		// The store's clock had passed the time of its last answer when that arrived.
		Instant sentThrough = (last != null) ? last.renewal().now().plusNanos(sent - last.answeredAt()) : null;
		return new Report(profile, lease, handled,
				new Will(channel, Duration.ofNanos(System.nanoTime() - sent), sentThrough));
	}

	/**
	 * The renewals from one join to the next leave.
	 */
	private final class Renewer {

		private final Profile profile;

		private final Loop loop;

		private final Sweeper sweeper;

		private boolean ready = isStoreReady();

		Renewer(Profile profile) {
			this.profile = profile;
			Duration interval = Membership.this.interval;
			this.loop = new Loop("members", Membership.this.failures, new Backoff(interval.dividedBy(4), interval),
					this::step);
			this.sweeper = new Sweeper(Membership.this.store.members(), Membership.this.outbox, this.loop::wake);
		}

		private boolean isStoreReady() {
			return Membership.this.store.log().ready().toCompletableFuture().isDone();
		}

		private Duration step() {
			Deadline deadline = Deadline.after(Membership.this.settings.callTimeout());
			Renewed last = Membership.this.last;
			if (last == null || nextAfter(last).hasPassed() || hasNews(last)) {
				last = renewIfReady(deadline);
			}
			if (last == null) {
				// Listeners subscribe when the store becomes ready, and get a round for
				// that.
				this.ready = isStoreReady();
				return Membership.this.interval;
			}
			this.sweeper.finish(deadline);
			Question question = unanswered(last.report());
			return ((question != null) ? nextAfter(last).earlier(Deadline.after(Polling.pauseAfter(question.askedAt())))
					: nextAfter(last))
				.remaining();
		}

		private Deadline nextAfter(Renewed last) {
			return last.begun().plus(Membership.this.interval);
		}

		private boolean hasNews(Renewed last) {
			Report reported = last.report();
			Question question = Membership.this.question;
			return (reported.will() == null && Membership.this.will != null)
					|| (question != null && reported.handled() == null
							&& question.askedAt() - last.begun().nanoTime() > 0)
					|| (unanswered(reported) != null
							&& !Objects.equals(reported.handled(), Membership.this.progress.handled().orElse(null)));
		}

		private @Nullable Question unanswered(Report reported) {
			Question question = Membership.this.question;
			Position handled = reported.handled();
			return (question != null && handled != null && handled.sequence() < question.sequence()) ? question : null;
		}

		private @Nullable Renewed renewIfReady(Deadline deadline) {
			if (!this.ready) {
				return null;
			}
			Deadline begun = MonotonicClock.SYSTEM.now();
			Report report = report(this.profile, Membership.this.settings.lease(), Membership.this.last);
			Renewal renewal = Membership.this.store.members().renew(report, deadline);
			Renewed renewed = new Renewed(report, renewal, begun, System.nanoTime());
			Membership.this.last = renewed;
			if (report.will() != null) {
				Membership.this.othersSentAsOf = begun.nanoTime() - renewal.overdue().toNanos();
			}
			this.sweeper.begin(renewal.lapsed());
			return renewed;
		}

	}

	private record Renewed(Report report, Renewal renewal, Deadline begun, long answeredAt) {
	}

	private record Question(long sequence, long askedAt) {
	}

}
