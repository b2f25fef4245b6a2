package dev.fastbus.jetstream;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

import dev.fastbus.Position;
import dev.fastbus.jetstream.Header.Floor;
import dev.fastbus.jetstream.RemoteStream.Stored;
import dev.fastbus.support.Deadline;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The log's stream as a chain of records. It finds the last one, the <em>tip</em>, and
 * appends by compare-and-set on it.
 * <p>
 * Every record between the floor and the tip is there and links to its predecessor.
 * Whoever finds otherwise moves the floor past the break, or begins a new history, so
 * that what was lost becomes a gap for everybody.
 */
final class RecordLog {

	private static final Logger logger = LoggerFactory.getLogger(RecordLog.class);

	private static final int MAX_STRAYS_IN_A_ROW = 100;

	private static final Duration SETTLING = Duration.ofMillis(10);

	private static final Duration ELECTING = Duration.ofMillis(200);

	private static final Duration HEARSAY_LASTS = Duration.ofMillis(500);

	private final RemoteStream stream;

	private final String floorSubject;

	private final WriteQueue queue;

	private final Runnable onGrowth;

	private final AtomicReference<@Nullable LogRecord> tip = new AtomicReference<>();

	private final AtomicLong reached = new AtomicLong();

	private final Absences absences = new Absences(System::nanoTime);

	private volatile Deadline likelyUntil = Deadline.after(Duration.ZERO);

	RecordLog(RemoteStream stream, Names names, WriteQueue queue, Runnable onGrowth) {
		this.stream = stream;
		this.floorSubject = names.log("floor");
		this.queue = queue;
		this.onGrowth = onGrowth;
	}

	/**
	 * Asks the leader for the tip. One that has been deposed may give an old one, but it
	 * is never older than what this process has known, unless the stream has lost that.
	 */
	LogRecord tip(Deadline deadline) {
		while (true) {
			long least = this.reached.get();
			long last = this.stream.last(deadline);
			LogRecord known = this.tip.get();
			if (last >= least && known != null && known.offset() >= last) {
				return known;
			}
			LogRecord found = (last > 0) ? load(last, deadline) : null;
			if (found != null && last >= least) {
				remember(found);
				return found;
			}
			if (found != null) {
				// Either the server is behind or it has lost records. A write tells
				// which.
				if (!confirm(found, deadline)) {
					Failures.pause(ELECTING, deadline);
				}
			}
			else if (last == 0 || isGone(last, deadline)) {
				beginHistory(last, deadline);
			}
		}
	}

	/** Appends a record that changes nothing, and so proves that a tip was the last. */
	boolean confirm(LogRecord tip, Deadline deadline) {
		return raiseFloor(tip, tip.header().floor(), deadline);
	}

	/**
	 * Takes in an offset that another instance has seen.
	 * @return the last that is known now
	 */
	long reach(long offset, Deadline deadline) {
		if (this.reached.getAndAccumulate(offset, Math::max) < offset) {
			tip(deadline);
		}
		return this.reached.get();
	}

	/** Returns the last tip that was heard of, if that was a moment ago. */
	LogRecord likelyTip(Deadline deadline) {
		LogRecord known = this.tip.get();
		return (known != null && !this.likelyUntil.hasPassed()) ? known : tip(deadline);
	}

	void forgetTip() {
		this.tip.set(null);
	}

	void heard(LogRecord record) {
		remember(record);
		if (record.header().isBatch()) {
			this.onGrowth.run();
		}
	}

	private void remember(LogRecord record) {
		this.reached.accumulateAndGet(record.offset(), Math::max);
		this.likelyUntil = Deadline.after(HEARSAY_LASTS);
		this.tip.updateAndGet((known) -> (known == null || known.offset() < record.offset()) ? record : known);
	}

	<T extends @Nullable Object> T inTurn(Deadline deadline, Supplier<T> work) {
		return this.queue.inTurn(deadline, work);
	}

	/**
	 * Appends a record, {@link #inTurn in turn}.
	 * @param after the offset that must be the stream's last
	 * @param lastOnSubject the one that must be its subject's, or -1
	 * @return the record, or {@code null} if a condition did not hold
	 */
	@Nullable LogRecord append(long after, String subject, long lastOnSubject, Header header, byte[] bytes, Deadline deadline) {
		long known = this.reached.get();
		long offset = this.stream.append(subject, after, lastOnSubject, bytes, deadline);
		if (offset == 0) {
			this.queue.lost(deadline);
			return null;
		}
		if (offset <= known) {
			// The stream has lost its end.
			this.reached.set(offset);
			forgetTip();
		}
		LogRecord record = new LogRecord(offset, header, bytes);
		this.queue.announce(record);
		heard(record);
		return record;
	}

	/** Moves the floor, if the tip is still the last record. */
	boolean raiseFloor(LogRecord tip, Floor floor, Deadline deadline) {
		return appendFloor(tip.offset(), tip.header().thenFloor(floor), deadline);
	}

	private boolean appendFloor(long after, Header header, Deadline deadline) {
		// Older servers take an expected last offset of 0 for no condition.
		return inTurn(deadline, () -> append(after, this.floorSubject, (after == 0) ? 0 : -1, header, header.toBytes(),
				deadline) != null);
	}

	private void beginHistory(long after, Deadline deadline) {
		forgetTip();
		if (!appendFloor(after, Header.first(after), deadline)) {
			Failures.pause(ELECTING, deadline);
		}
		else if (after > 0) {
			logger.warn("The stream {} has lost its end, so its log begins anew and receivers get a gap",
					this.stream.name());
		}
		this.onGrowth.run();
	}

	/** Runs reads on a fresh tip, and again whenever they have met a break. */
	<T extends @Nullable Object> T read(Deadline deadline, Function<LogRecord, T> work) {
		return mending(deadline, () -> work.apply(tip(deadline)));
	}

	<T extends @Nullable Object> T mending(Deadline deadline, Supplier<T> work) {
		while (true) {
			try {
				return work.get();
			}
			catch (Break ex) {
				mend(ex.offset, deadline);
			}
		}
	}

	/** Asks for a retained record. The answer is a {@link Break} if it is missing. */
	Supplier<LogRecord> fetch(LogRecord tip, long offset, Deadline deadline) {
		if (offset == tip.offset() && tip.isWhole()) {
			return () -> tip;
		}
		Supplier<@Nullable Stored> request = this.stream.fetch(offset, deadline);
		return () -> {
			LogRecord record = toRecord(request.get(), deadline);
			if (record == null || (offset == tip.offset() && !record.header().head().equals(tip.header().head()))) {
				throw new Break(offset);
			}
			return record;
		};
	}

	@Nullable LogRecord load(long offset, Deadline deadline) {
		LogRecord record = toRecord(this.stream.fetch(offset, deadline).get(), deadline);
		if (record != null) {
			this.absences.found(offset);
		}
		return record;
	}

	// A stray message that another program published counts as a record that changes
	// nothing.
	private @Nullable LogRecord toRecord(@Nullable Stored message, Deadline deadline) {
		Stored stored = message;
		for (int strays = 0; message != null && stored != null && strays <= MAX_STRAYS_IN_A_ROW; strays++) {
			Header header = Header.read(stored.bytes());
			if (header != null) {
				Header same = header.thenFloor(header.floor());
				return (strays == 0) ? new LogRecord(message.offset(), header, stored.bytes())
						: new LogRecord(message.offset(), same, same.toBytes());
			}
			stored = (stored.offset() > 1) ? this.stream.fetch(stored.offset() - 1, deadline).get() : null;
		}
		return null;
	}

	// A server that is behind doesn't have a record either.
	private boolean isGone(long offset, Deadline deadline) {
		Reply info = this.stream.info(deadline);
		Reply state = info.object("state");
		if (state.number("first_seq") > offset) {
			return true;
		}
		Failures.pause(SETTLING, deadline);
		if (state.number("last_seq") < offset || load(offset, deadline) != null) {
			return false;
		}
		if (!info.object("cluster").has("replicas") || this.absences.missed(offset)) {
			return true;
		}
		Failures.pause(ELECTING, deadline);
		return false;
	}

	/** Looks again at a record that was missing or did not link, and mends the log. */
	void mend(long offset, Deadline deadline) {
		forgetTip();
		LogRecord tip = tip(deadline);
		Floor floor = tip.header().floor();
		if (offset <= floor.offset() || offset > tip.offset()) {
			return;
		}
		LogRecord record = load(offset, deadline);
		if (record == null) {
			if (isGone(offset, deadline)) {
				passOver(offset, deadline);
			}
			return;
		}
		LogRecord previous = (offset - 1 > floor.offset()) ? load(offset - 1, deadline) : null;
		Position link = (previous != null) ? previous.header().head() : floor.position();
		if ((previous != null || offset - 1 == floor.offset()) && !link.equals(record.header().before())) {
			// Somebody continued a history that the stream had lost.
			inTurn(deadline, () -> {
				LogRecord now = tip(deadline);
				if (now.header().floor().offset() < offset) {
					beginHistory(now.offset(), deadline);
				}
				return true;
			});
		}
	}

	private void passOver(long missing, Deadline deadline) {
		inTurn(deadline, () -> {
			LogRecord tip = tip(deadline);
			long offset = Math.max(missing + 1, this.stream.state(deadline).number("first_seq"));
			for (; offset <= tip.offset() && tip.header().floor().offset() < missing; offset++) {
				LogRecord next = load(offset, deadline);
				if (next != null) {
					Header header = next.header();
					if (raiseFloor(tip,
							new Floor(offset - 1, header.before(), header.time(), header.bytes() - next.size()),
							deadline)) {
						logger.warn(
								"Messages were removed from the stream {} by something other than fastbus. "
										+ "Receivers that had not reached sequence {} get a gap",
								this.stream.name(), header.before().sequence());
					}
					break;
				}
			}
			return true;
		});
	}

	/**
	 * Says that a record is missing or does not link. Usually it has just been trimmed.
	 */
	static final class Break extends RuntimeException {

		private static final long serialVersionUID = 1L;

		private final long offset;

		Break(long offset) {
			super(null, null, false, false);
			this.offset = offset;
		}

	}

}
