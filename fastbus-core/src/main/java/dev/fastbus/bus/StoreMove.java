package dev.fastbus.bus;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;

import dev.fastbus.Position;
import dev.fastbus.store.Append;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogReader;
import dev.fastbus.store.LossNotice;
import dev.fastbus.store.MessageLog;
import dev.fastbus.store.Page;
import dev.fastbus.store.Read;
import dev.fastbus.store.Store;
import dev.fastbus.store.StoredBatch;
import dev.fastbus.support.Backoff;
import dev.fastbus.support.Deadline;
import dev.fastbus.support.FailureTracker;
import dev.fastbus.support.Ids;
import dev.fastbus.support.Loop;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the promise while an application's instances go over from one store to another.
 * Each receiver is on one of the two logs and misses what is sent to the other. So
 * whenever either log has new messages, the other gets a loss notice.
 */
public final class StoreMove {

	private static final Duration INTERVAL = Duration.ofSeconds(1);

	private static final Duration TIMEOUT = Duration.ofSeconds(5);

	// Precedes each notice of a move, which must not be taken for a sender's and echoed.
	private static final LossNotice MARK = new LossNotice(Set.of(".move"));

	private final MessageLog from;

	private final MessageLog to;

	private List<Relay> relays = List.of();

	public StoreMove(Store from, Store to) {
		this.from = from.log();
		this.to = to.log();
	}

	/**
	 * Begins with a notice on each log, for whatever came before. Call it once the
	 * application's listeners have subscribed.
	 */
	public synchronized void start() {
		if (this.relays.isEmpty()) {
			this.relays = List.of(new Relay(this.from, this.to), new Relay(this.to, this.from));
			this.relays.forEach((relay) -> relay.loop.start());
		}
	}

	/** Looks at both logs once more, and ends. */
	public synchronized void stop() {
		Deadline deadline = Deadline.after(TIMEOUT);
		for (Relay relay : this.relays) {
			relay.stopping = true;
			relay.loop.wake();
		}
		for (Relay relay : this.relays) {
			relay.loop.join(deadline);
			relay.loop.abort();
		}
		this.relays = List.of();
	}

	private static final class Relay {

		private final Loop loop = new Loop("move", new FailureTracker("Telling receivers on one store of the other"),
				new Backoff(Duration.ofMillis(100), INTERVAL), this::step);

		private final UUID writer = Ids.fresh();

		private final LogReader source;

		private final LogAppender target;

		private @Nullable Position seen;

		private long marks;

		private long ticket;

		private volatile boolean stopping;

		Relay(LogReader source, LogAppender target) {
			this.source = source;
			this.target = target;
		}

		private @Nullable Duration step() {
			boolean last = this.stopping;
			Position head = this.source.range(Deadline.after(TIMEOUT)).head();
			Position seen = this.seen;
			if (seen == null || hasNews(seen, head)) {
				// Only a success moves on, so a notice may be repeated but never lost.
				this.seen = null;
				for (LossNotice notice : List.of(MARK, LossNotice.ANY_CHANNEL)) {
					this.target.append(Append.of(this.writer, 0, ++this.ticket, notice), Deadline.after(TIMEOUT));
				}
				this.marks = 0;
			}
			this.seen = head;
			return last ? null : INTERVAL;
		}

		private boolean hasNews(Position seen, Position head) {
			for (Position at = seen; !at.equals(head);) {
				Page page = this.source.read(new Read(at, head.sequence(), ChannelPattern.EVERYTHING, 4096, false),
						Deadline.after(TIMEOUT));
				if (page.continuity() != Page.Continuity.INTACT || page.end().equals(at)) {
					return true;
				}
				for (StoredBatch batch : page.batches()) {
					if (MARK.equals(batch.notice())) {
						this.marks++;
					}
					else if (!LossNotice.ANY_CHANNEL.equals(batch.notice()) || --this.marks < 0) {
						return true;
					}
				}
				at = page.end();
			}
			return false;
		}

	}

}
