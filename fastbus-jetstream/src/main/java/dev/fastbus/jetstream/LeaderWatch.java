package dev.fastbus.jetstream;

import java.time.Duration;

import dev.fastbus.store.LogException;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has a stream elect another leader if this one answers reads and takes no write: it
 * drops them all, or refuses those that expect the last offset that it reports. A server
 * as old as 2.9.10 can do either for hours once it leads for a second time.
 */
final class LeaderWatch {

	private static final Logger logger = LoggerFactory.getLogger(LeaderWatch.class);

	private static final Duration PATIENCE = Duration.ofSeconds(3);

	// Elections don't help where the fault is this client's, such as a missing
	// permission.
	private static final Backoff BETWEEN_ELECTIONS = new Backoff(PATIENCE.multipliedBy(2), Duration.ofHours(1));

	// A write or two may fail by a condition on its subject.
	private static final int MAX_REFUSALS = 10;

	private final RemoteStream stream;

	private final String subject;

	private String seen = "";

	private Deadline suspectFrom = Deadline.after(PATIENCE);

	private long lastStored;

	// Since this client last stored something.
	private int elections;

	private Deadline nextElection = Deadline.after(Duration.ZERO);

	/**
	 * Creates a watch, for one thread.
	 * @param subject any of the stream's subjects
	 */
	LeaderWatch(RemoteStream stream, String subject) {
		this.stream = stream;
		this.subject = subject;
	}

	void check(Reply info, Deadline deadline) {
		String now = progress(info);
		if (!now.equals(this.seen)) {
			this.seen = now;
			this.suspectFrom = Deadline.after(PATIENCE);
		}
		if (this.stream.lastStored() != this.lastStored) {
			this.lastStored = this.stream.lastStored();
			this.elections = 0;
			this.nextElection = Deadline.after(Duration.ZERO);
		}
		boolean refuses = this.stream.refusalsAfter(info.object("state").number("last_seq")) > MAX_REFUSALS;
		if ((refuses || this.stream.isLastWriteUnanswered()) && info.object("cluster").has("replicas")
				&& this.suspectFrom.hasPassed() && this.nextElection.hasPassed()) {
			this.suspectFrom = Deadline.after(PATIENCE);
			if ((refuses || dropsWrites()) && now.equals(progress(this.stream.find(deadline)))) {
				logger.warn("The leader of the stream {} takes no writes, and is asked to step down",
						this.stream.name());
				this.nextElection = Deadline.after(BETWEEN_ELECTIONS.after(++this.elections));
				this.stream.stepDown(deadline);
			}
		}
	}

	private boolean dropsWrites() {
		try {
			// Its condition cannot hold, so a working leader refuses it.
			this.stream.append(this.subject, Long.MAX_VALUE / 16, -1, new byte[0], Deadline.after(PATIENCE));
			return false;
		}
		catch (LogException ex) {
			// Also if the link broke, since every other write that times out closes it.
			return ex.kind() == LogException.Kind.UNANSWERED;
		}
	}

	private static String progress(@Nullable Reply info) {
		return (info == null) ? ""
				: info.object("cluster").text("leader") + " " + info.object("state").number("last_seq");
	}

}
